import type { JobId } from '../model/events.js';
import { DIRECTIVE_BYTES_MAX, WORKERS_MAX } from '../model/limits.js';
import { excerpt } from '../model/text.js';
import { LF } from '../records/scanner.js';

export type Directive =
  /** `plain` says that the line was a bare path, and not JSON. */
  | { kind: 'job'; path: string; workers?: number; output?: string; id?: JobId; plain: boolean }
  /** `typed` is the line, where it was digits alone and so might be a file's name. */
  | { kind: 'workers'; workers: number; typed?: string }
  | { kind: 'cancel'; id: JobId }
  | { kind: 'bad'; error: string; typed?: string };

export interface DirectiveLine {
  readonly number: number;
  /** Unset where the line is too long to be a directive. */
  readonly text?: string;
}

/** Cuts chunks into lines, keeping no more of a line than a directive may have. */
export class DirectiveLines {
  #partial = Buffer.alloc(0);
  #tooLong = false;
  #number = 1;

  *push(chunk: Buffer): Generator<DirectiveLine> {
    for (let index = 0; index < chunk.length;) {
      const newline = chunk.indexOf(LF, index);
      const part = chunk.subarray(index, newline < 0 ? chunk.length : newline);
      index += part.length + 1;
      if (!this.#tooLong) {
        this.#partial = Buffer.concat([this.#partial, part]);
        this.#tooLong = this.#partial.length > DIRECTIVE_BYTES_MAX;
        if (this.#tooLong) yield { number: this.#number };
      }
      if (newline >= 0) yield* this.end();
    }
  }

  /** Ends the current line, as a newline or the end of the input does. */
  *end(): Generator<DirectiveLine> {
    const text = this.#tooLong ? '' : this.#partial.toString().replace(/^\uFEFF|\r$/g, '');
    const number = this.#number;
    this.#number++;
    this.#partial = Buffer.alloc(0);
    this.#tooLong = false;
    if (text.trim() !== '') yield { number, text };
  }
}

export function isJsonDirective(text: string): boolean {
  return text.trimStart().startsWith('{');
}

/** Parses a line that is not JSON. `text` is unset for a line that was too long. */
export function parsePlainDirective(text: string | undefined): Directive {
  if (text === undefined) return { kind: 'bad', error: 'a directive is at most 64 KiB long' };
  const typed = text.trim();
  if (/^\d+$/.test(typed)) {
    const workers = Number(typed);
    const error = workerCountError(workers);
    return error === undefined ? { kind: 'workers', workers, typed } : { kind: 'bad', error, typed };
  }
  if (text.includes('\0'))
    return { kind: 'bad', error: `${excerpt(text)} holds a NUL byte; directives are UTF-8 text, one a line` };
  return { kind: 'job', path: text, plain: true };
}

export function workerCountError(count: number): string | undefined {
  const isValid = Number.isInteger(count) && count >= 1 && count <= WORKERS_MAX;
  return isValid ? undefined : `the worker count must be 1 to ${WORKERS_MAX}, not ${count}`;
}
