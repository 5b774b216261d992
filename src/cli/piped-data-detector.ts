import { existsSync } from 'node:fs';
import { isUrl } from '../model/url.js';
import type { Directive } from '../protocol/directives.js';

/** After this many invalid lines and no valid one, the rest of stdin is not waited for. */
const INVALID_LINES_MAX = 25;

/** Tells directives from data that was piped in by mistake, as in `cat big.log | gangsaw -- grep x`. */
export class PipedDataDetector {
  #isDirectives: boolean;
  /** Bad directives, and jobs whose path neither exists nor looks like one. */
  #invalidLines = 0;
  #bareNumbers = 0;
  #sawProse = false;

  constructor(isTyped: boolean) {
    this.#isDirectives = isTyped;
  }

  /** Whether stdin is a terminal, or has had a line that only a user of directives would write. */
  get isDirectives(): boolean {
    return this.#isDirectives;
  }

  get isCertainlyData(): boolean {
    return !this.#isDirectives && this.#invalidLines >= INVALID_LINES_MAX;
  }

  /** The verdict at the end of stdin. One odd line by itself is more likely a mistyped directive. */
  get isProbablyData(): boolean {
    const isAllNumbers = this.#bareNumbers > 0 && this.#invalidLines === 0;
    return !this.#isDirectives && (this.#sawProse || this.#invalidLines > 1 || isAllNumbers);
  }

  see(directive: Directive): void {
    if (this.#isDirectives) return;
    if (directive.kind === 'bad') this.#invalidLines++;
    else if (directive.kind === 'workers' && directive.typed !== undefined) this.#bareNumbers++;
    else if (directive.kind !== 'job' || isMeantAsJob(directive)) this.#isDirectives = true;
    else {
      this.#invalidLines++;
      if (directive.plain && /[\s,;]/.test(directive.path)) this.#sawProse = true;
    }
  }
}

function isMeantAsJob({ path, plain, output }: Extract<Directive, { kind: 'job' }>): boolean {
  if (existsSync(path) || (isUrl(path) && !/\s/.test(path))) return true;
  // JSON data may well have a "path", but hardly an "output" beside it.
  return plain ? isLikePath(path) : output !== undefined;
}

function isLikePath(text: string): boolean {
  const isLikeData = /[,;\t"]|:\/\//.test(text) || text.split(' ').length > 3;
  const hasExtension = /\.[A-Za-z]\w{0,6}$/.test(text);
  const hasDirectory = text.includes('/') && !/\s/.test(text);
  return !isLikeData && (hasExtension || hasDirectory);
}
