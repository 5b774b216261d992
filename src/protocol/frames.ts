import type { Layout } from '../model/ports.js';
import { TEXT_LINE_BYTES_MAX } from '../model/limits.js';
import { excerpt } from '../model/text.js';
import { LF } from '../records/scanner.js';

/** An unfinished line is judged until it is this long, which is more than any reply but a `fail` needs. */
const JUDGED_BYTES = 64;

/** The JSON of a `work` line. */
export interface WorkInfo {
  path: string;
  start: number;
  attempt: number;
  headerBytes: number;
  /** The number of the work's first line, with --line-numbers. */
  line?: number;
  /** The input's record format, which only the shipped workers are told. */
  layout?: Layout;
}

export type Reply =
  | { kind: 'ready' | 'done' }
  /** Only a shipped worker may send a `report`: see record-report.ts. */
  | { kind: 'data' | 'report'; bytes: Buffer }
  | { kind: 'fail'; reason: string }
  /** Output on stdout that is no part of the protocol. */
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
  /** The line so far, a character for each byte. */
  #line = '';
  /** The current frame of bytes, and how much of it is still to come. */
  #frameKind: 'data' | 'report' = 'data';
  #frameBytesLeft = 0;
  readonly #takesReports: boolean;

  constructor(takesReports: boolean = false) {
    this.#takesReports = takesReports;
  }

  /** A reply's `bytes` are a view of `chunk`. */
  *decode(chunk: Buffer): Generator<Reply> {
    for (let index = 0; index < chunk.length;) {
      if (this.#frameBytesLeft > 0) {
        const bytes = chunk.subarray(index, index + this.#frameBytesLeft);
        this.#frameBytesLeft -= bytes.length;
        index += bytes.length;
        yield { kind: this.#frameKind, bytes };
        continue;
      }
      const newline = chunk.indexOf(LF, index);
      const isStartJudged = this.#line.length >= JUDGED_BYTES;
      this.#line += chunk.toString('latin1', index, newline < 0 ? chunk.length : newline);
      if (newline < 0) {
        // Waiting for the end of a line that can never be a reply would be waiting for ever.
        const isHopeless = !isStartJudged && !couldBecomeReply(this.#line, this.#takesReports);
        if (isHopeless || this.#line.length > TEXT_LINE_BYTES_MAX) yield stray(this.#takeLine());
        return;
      }
      index = newline + 1;
      const line = this.#takeLine();
      const [, kind, length] = /^(data|report) +(\d{1,15})\r?$/.exec(line) ?? [];
      if (kind === 'data' || (kind === 'report' && this.#takesReports)) {
        this.#frameKind = kind;
        this.#frameBytesLeft = Number(length);
      } else {
        yield controlReply(line.replace(/\r$/, ''));
      }
    }
  }

  #takeLine(): string {
    const line = Buffer.from(this.#line, 'latin1').toString();
    this.#line = '';
    return line;
  }
}

function controlReply(line: string): Reply {
  if (line === 'ready' || line === 'done') return { kind: line };
  if (line === 'fail' || line.startsWith('fail '))
    return { kind: 'fail', reason: line.slice('fail '.length) };
  return stray(line);
}

function couldBecomeReply(start: string, takesReports: boolean): boolean {
  if (takesReports && ('report '.startsWith(start) || /^report \d+$/.test(start))) return true;
  const isStartOfWord = ['ready\r', 'done\r', 'fail\r', 'fail ', 'data '].some((word) =>
    word.startsWith(start),
  );
  return isStartOfWord || /^(fail |data +\d*\r?$)/.test(start);
}

function stray(line: string): Reply {
  const rule = 'only ready, data, done and fail may stand; anything else belongs on stderr';
  return { kind: 'stray', detail: `it printed ${excerpt(line)} on stdout, where ${rule}` };
}
