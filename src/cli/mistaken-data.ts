import { existsSync } from 'node:fs';
import type { Directive } from '../protocol/directives.js';

/** With this many lines that make no sense and none that does, the rest is not waited for. */
const CERTAIN_AFTER_LINES = 25;

/** Tells directives from data that was piped in by mistake, as in `cat big.log | gangsaw -- grep x`. */
export class Doubt {
  /** A line has come that only a user of directives would write. */
  isOver = false;
  #nonsense = 0;
  #counts = 0;
  #prose = false;

  see(directive: Directive): void {
    if (this.isOver) return;
    if (directive.kind === 'bad') this.#nonsense++;
    else if (directive.kind === 'workers' && directive.typed !== undefined) this.#counts++;
    else if (
      directive.kind !== 'job' ||
      existsSync(directive.path) ||
      (directive.plain ? isLikePath(directive.path) : directive.output !== undefined)
    )
      this.isOver = true;
    else {
      this.#nonsense++;
      this.#prose ||= directive.plain && /[\s,;]/.test(directive.path);
    }
  }

  get isCertain(): boolean {
    return !this.isOver && this.#nonsense >= CERTAIN_AFTER_LINES;
  }

  /** At the end of the input. One odd line by itself is more likely a mistyped directive. */
  get isLikely(): boolean {
    return !this.isOver && (this.#prose || this.#nonsense > 1 || (this.#counts > 0 && this.#nonsense === 0));
  }
}

function isLikePath(text: string): boolean {
  const isLikeData = /[,;\t"]|:\/\//.test(text) || text.split(' ').length > 3;
  const hasExtension = /\.[A-Za-z]\w{0,6}$/.test(text);
  const hasDirectory = text.includes('/') && !/\s/.test(text);
  return !isLikeData && (hasExtension || hasDirectory);
}
