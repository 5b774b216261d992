import { GangsawError } from '../model/errors.js';
import type { Format } from '../model/format.js';
import type { Framing } from './descriptor.js';
import { descriptorOf, terminatorOf } from './formats.js';
import { Grouper, type StartTest } from './grouper.js';

/** Records side by side, and the index at which each ends. */
export interface Records {
  readonly bytes: Buffer;
  readonly ends: readonly number[];
}

/**
 * Makes a module's records of the pieces that a format's scanner finds. Mostly they are the same. But an
 * array's element loses its comma, `--record-start` joins pieces, and a table's piece may be several rows.
 */
export class RecordAssembler {
  readonly #format: Format;
  readonly #grouper: Grouper | undefined;
  /** Whether the next piece is the input's first. */
  #isAtFileStart: boolean;
  /** In a format with a frame, whether the pieces are the header's. */
  readonly #isHeader: boolean;
  /** Copies of the pieces of a record that may go on. */
  #unfinished: Buffer[] = [];

  constructor(format: Format, atFileStart: boolean, startsRecord?: StartTest) {
    this.#format = format;
    this.#isAtFileStart = atFileStart;
    this.#isHeader = atFileStart;
    this.#grouper = startsRecord && new Grouper({}, terminatorOf(format), startsRecord);
  }

  /** The records that these pieces complete. It keeps none of their bytes. */
  assemble(pieces: Records, isLast: boolean): Records {
    const descriptor = descriptorOf(this.#format);
    const { bytes } = pieces;
    const rows = { bytes, ends: descriptor.recordEndsIn?.(this.#format, bytes, pieces.ends) ?? pieces.ends };
    if (descriptor.framing) return this.#unframe(rows, descriptor.framing, isLast);
    return this.#grouper ? this.#joinAtStarts(rows, this.#grouper, isLast) : rows;
  }

  #unframe({ bytes, ends }: Records, framing: Framing, isLast: boolean): Records {
    const terminator = terminatorOf(this.#format);
    // Only the header may end in a separator.
    const isCutShort = isLast && !this.#isHeader && bytes.at(-1) === terminator.charCodeAt(0);
    const elements: Buffer[] = [];
    for (const [index, end] of ends.entries()) {
      const isOpening = this.#isAtFileStart;
      this.#isAtFileStart = false;
      if (isOpening) continue;
      const element = framing.unframe(bytes.subarray(ends[index - 1] ?? 0, end));
      if (!element || isCutShort) throw new GangsawError(framing.damageText);
      if (element.length > 0) elements.push(element);
    }
    return sideBySide(elements);
  }

  #joinAtStarts({ bytes, ends }: Records, grouper: Grouper, isLast: boolean): Records {
    const keptBytes = this.#unfinished.length > 0;
    const starts = [0, ...ends.slice(0, -1)].filter((start, index) => {
      const end = ends[index];
      if (end === undefined || (index === 0 && !keptBytes)) return false;
      return grouper.judge(bytes, start, end, true, false) !== 'sameRecord';
    });
    if (isLast && (keptBytes || bytes.length > 0)) starts.push(bytes.length);
    const finishedTo = starts.at(-1);
    const finished =
      finishedTo === undefined ? [] : [...this.#unfinished.splice(0), bytes.subarray(0, finishedTo)];
    const rest = bytes.subarray(finishedTo ?? 0);
    if (rest.length > 0) this.#unfinished.push(Buffer.from(rest));
    const joined = Buffer.concat(finished);
    const shift = joined.length - (finishedTo ?? 0);
    return { bytes: joined, ends: starts.map((start) => start + shift) };
  }
}

function sideBySide(records: readonly Buffer[]): Records {
  let end = 0;
  return { bytes: Buffer.concat(records), ends: records.map(({ length }) => (end += length)) };
}
