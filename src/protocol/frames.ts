import type { Layout } from '../model/ports.js';
import { TEXT_LINE_BYTES_MAX } from '../model/limits.js';
import { excerpt } from '../model/text.js';
import { LF } from '../records/scanner.js';

/** The JSON of a `work` line. */
export interface WorkInfo {
  path: string;
  start: number;
  attempt: number;
  headerBytes: number;
  /** With --line-numbers. */
  line?: number;
  /** For the shipped workers alone. */
  layout?: Layout;
}

export type Reply =
  | { kind: 'ready' | 'done' }
  | { kind: 'data'; bytes: Buffer }
  | { kind: 'fail'; reason: string }
  | { kind: 'stray'; detail: string };

export function workLine(length: number, info: WorkInfo): Buffer {
  return Buffer.from(`work ${length} ${JSON.stringify(info)}\n`);
}

export function parseWorkLine(line: string): { length: number; info: WorkInfo } {
  const [, length, json] = /^work (\d+) (.*)$/s.exec(line) ?? [];
  if (json === undefined) throw new Error(`not a work line: ${excerpt(line)}`);
  return { length: Number(length), info: JSON.parse(json) as WorkInfo };
}

/** Reads a persistent worker's stdout. After a `stray`, nothing it says can be trusted. */
export class ReplyDecoder {
  #line = Buffer.alloc(0);
  #dataLeft = 0;

  /** A reply's `bytes` are a view of `chunk`. */
  *decode(chunk: Buffer): Generator<Reply> {
    for (let index = 0; index < chunk.length;) {
      if (this.#dataLeft > 0) {
        const bytes = chunk.subarray(index, index + this.#dataLeft);
        this.#dataLeft -= bytes.length;
        index += bytes.length;
        yield { kind: 'data', bytes };
        continue;
      }
      const newline = chunk.indexOf(LF, index);
      this.#line = Buffer.concat([this.#line, chunk.subarray(index, newline < 0 ? chunk.length : newline)]);
      const line = this.#line.toString();
      if (newline < 0) {
        // Waiting for the end of a line that can never be a reply would be waiting for ever.
        if (this.#line.length > TEXT_LINE_BYTES_MAX || !couldBecomeReply(line)) yield stray(line);
        return;
      }
      this.#line = Buffer.alloc(0);
      index = newline + 1;
      const length = /^data +(\d{1,15})\r?$/.exec(line)?.[1];
      if (length !== undefined) this.#dataLeft = Number(length);
      else yield controlWord(line.replace(/\r$/, ''));
    }
  }
}

function controlWord(line: string): Reply {
  if (line === 'ready' || line === 'done') return { kind: line };
  return line === 'fail' || line.startsWith('fail ')
    ? { kind: 'fail', reason: line.slice('fail '.length) }
    : stray(line);
}

function couldBecomeReply(start: string): boolean {
  return (
    ['ready\r', 'done\r', 'fail\r', 'fail ', 'data '].some((word) => word.startsWith(start)) ||
    /^(fail |data +\d*\r?$)/.test(start)
  );
}

function stray(line: string): Reply {
  return {
    kind: 'stray',
    detail: `it printed ${excerpt(line)} on stdout, where only ready, data, done and fail may stand; anything else belongs on stderr`,
  };
}
