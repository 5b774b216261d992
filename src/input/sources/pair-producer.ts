import { GangsawError } from '../../model/errors.js';
import { KiB, MiB } from '../../model/limits.js';
import type { Source } from '../../model/source.js';
import { excerpt } from '../../model/text.js';
import { nextTurn } from '../../model/time.js';
import { formatCount } from '../../model/units.js';
import { scannerFor, terminatorOf } from '../../records/formats.js';
import { arePaired, haveOneStem, nameOf } from '../../records/mates.js';
import { CR, LF, withoutBom, type Scanner } from '../../records/scanner.js';
import { settleInput, type Reading, type Settled } from '../settle.js';
import type { Producer } from './producer.js';
import type { NamedSource } from './stored-input.js';

const READ_BYTES = 256 * KiB;
const OUTPUT_BYTES = MiB;

/**
 * The records of two files in turn, under their header once. `findReading` is called when the
 * first bytes are wanted. Closing the producer closes both sources.
 */
export function pairProducer(
  files: readonly [NamedSource, NamedSource],
  findReading: () => Promise<Reading>,
): Producer {
  // One program may write both files, and would block on the one left unread.
  for (const { source } of files) source.startReadAhead();
  async function* chunks(): AsyncGenerator<Buffer> {
    const { name, settings } = await findReading();
    const first = new Side(files[0], await settleInput(files[0].source, name, settings, true));
    const second = new Side(files[1], await settleInput(files[1].source, name, settings, true));
    if (!withoutBom(first.header).equals(withoutBom(second.header)))
      throw new GangsawError(
        `${first.name} and ${second.name} have different headers, and the worker can get only one; ` +
          '--header 0 pairs their first lines like any others',
      );
    if (first.header.length > 0) yield first.header;
    yield* interleave(first, second, name === 'fastq');
  }
  return {
    chunks: chunks(),
    close(): void {
      for (const { source } of files) source.close();
    },
  };
}

async function* interleave(first: Side, second: Side, comparesNames: boolean): AsyncGenerator<Buffer> {
  const output = new Output();
  for (let number = 1; ; number++) {
    if (!first.isAtRecord || !second.isAtRecord) {
      // What is ready is passed on before a slow file is waited for.
      if (output.length > 0) yield output.take();
      await nextTurn();
      const hasFirst = await first.seekRecord();
      const hasSecond = await second.seekRecord();
      if (!hasFirst && !hasSecond) return;
      if (hasFirst !== hasSecond) throw unequal(hasFirst ? first : second, hasFirst ? second : first, number);
    }
    if (comparesNames) requireMates(first, second, number);
    if (!first.copyRecord(output)) yield* first.copyRestOfRecord(output);
    if (!second.copyRecord(output)) yield* second.copyRestOfRecord(output);
  }
}

function isText(byte: number): boolean {
  return byte !== LF && byte !== CR;
}

function unequal(longer: Side, shorter: Side, number: number): GangsawError {
  return new GangsawError(
    `the paired files differ in length: record ${formatCount(number)} of ${longer.name} has no mate in ` +
      shorter.name,
  );
}

function requireMates(first: Side, second: Side, number: number): void {
  if (haveOneStem(first.bytes, first.index, second.bytes, second.index)) return;
  const firstName = nameOf(first.bytes, first.index, first.bytes.length);
  const secondName = nameOf(second.bytes, second.index, second.bytes.length);
  if (arePaired(firstName, secondName)) return;
  throw new GangsawError(
    `the paired files are out of step: record ${formatCount(number)} is ${excerpt(firstName)} in ` +
      `${first.name}, and ${excerpt(secondName)} in ${second.name}`,
  );
}

/** Has room for one read of each side, and their terminators. */
class Output {
  length = 0;
  readonly #bytes = Buffer.allocUnsafeSlow(OUTPUT_BYTES);

  append(bytes: Buffer, from: number, to: number): void {
    this.#bytes.set(new Uint8Array(bytes.buffer, bytes.byteOffset + from, to - from), this.length);
    this.length += to - from;
  }

  take(): Buffer {
    const taken = this.#bytes.subarray(0, this.length);
    this.length = 0;
    return taken;
  }
}

/** Reads one of the files a piece at a time, so that a record may be of any size. */
class Side {
  readonly name: string;
  readonly header: Buffer;
  /** The last bytes read, and the first of them that is not copied yet. */
  bytes: Buffer = Buffer.alloc(0);
  index = 0;
  readonly #source: Source;
  readonly #scanner: Scanner;
  readonly #terminator: Buffer;
  readonly #buffer = Buffer.allocUnsafeSlow(READ_BYTES);
  /** The offset in the file of `bytes`. */
  #offset: number;
  #droppedTo = 0;
  /** A record that starts before this index has a line of text in `bytes`. */
  #lastLineEnd = 0;

  constructor({ name, source }: NamedSource, { format, header, sample, indivisible }: Settled) {
    if (indivisible !== undefined)
      throw new GangsawError(`cannot pair the records of ${name}: ${indivisible}`);
    this.name = name;
    this.header = header;
    this.#source = source;
    this.#scanner = scannerFor(format, false);
    this.#terminator = Buffer.from(terminatorOf(format), 'latin1');
    this.#offset = Math.max(header.length, sample.length - withoutBom(sample).length);
  }

  get isAtRecord(): boolean {
    return this.index < this.#lastLineEnd;
  }

  /** Reads until the next record's first line is at hand. Empty lines at the file's end are no record. */
  async seekRecord(): Promise<boolean> {
    const source = this.#source;
    for (let wanted = 1; !this.isAtRecord; wanted = this.bytes.length + 1) {
      await this.#readOn(wanted);
      const lastText = this.bytes.findLastIndex(isText);
      const isAtEnd = this.#offset + this.bytes.length >= source.size;
      if (isAtEnd && lastText < 0) return false;
      if (isAtEnd) this.#lastLineEnd = lastText + 1;
      else if (this.bytes.length === READ_BYTES) this.#lastLineEnd = Math.max(1, this.#lastLineEnd);
    }
    return true;
  }

  /** Copies as much of the record as has been read, and gives whether that was all of it. */
  copyRecord(output: Output, target: number = this.index + 1): boolean {
    const end = this.#scanner.next(this.bytes, this.index, target);
    const to = end < 0 ? this.bytes.length : end;
    output.append(this.bytes, this.index, to);
    this.index = to;
    return end >= 0;
  }

  async *copyRestOfRecord(output: Output): AsyncGenerator<Buffer> {
    const terminator = this.#terminator;
    let tail = Buffer.alloc(0);
    do {
      tail = Buffer.concat([tail, this.bytes.subarray(-terminator.length)]).subarray(-terminator.length);
      yield output.take();
      await nextTurn();
      await this.#readOn(1);
    } while (this.bytes.length > 0 && !this.copyRecord(output, 0));
    const lacksTerminator = this.bytes.length === 0 && !tail.equals(terminator);
    if (lacksTerminator) output.append(terminator, 0, terminator.length);
  }

  /** Reads from the first byte that is not copied, once `wanted` bytes have arrived there. */
  async #readOn(wanted: number): Promise<void> {
    const source = this.#source;
    this.#offset += this.index;
    this.index = 0;
    await source.reach(this.#offset + wanted);
    source.drop({ start: this.#droppedTo, end: this.#offset });
    this.#droppedTo = this.#offset;
    this.bytes = await source.read(this.#buffer, this.#offset);
    source.verify({ start: this.#offset, end: this.#offset + this.bytes.length });
    if (this.bytes.length === 0) await source.verifyWhole?.();
    const lastEnd = this.bytes.lastIndexOf(this.#terminator);
    const lines = this.bytes.subarray(0, Math.max(0, lastEnd));
    this.#lastLineEnd = lines.findLastIndex(isText) + 1;
  }
}
