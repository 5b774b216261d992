import { GangsawError, reasonOf } from '../../model/errors.js';
import { MiB } from '../../model/limits.js';
import type { InputPart, Source, SourceDescription } from '../../model/source.js';
import type { Table } from '../../model/table.js';
import { terminatorOf } from '../../records/formats.js';
import { countNewlines } from '../../records/newlines.js';
import type { Input } from '../input.js';
import { nameOf } from '../sources/open-source.js';
import { SourceReader } from '../sources/source-reader.js';
import type { NamedSource, SourceResources } from '../sources/stored-input.js';
import { StreamSource } from '../sources/stream-source.js';
import { joinedIdentityOf } from './joined-identity.js';
import { openParts } from './parts.js';
import { repeatedHeaderOf, type NamedInput } from './shared-header.js';

const NO_BYTES: Buffer = Buffer.alloc(0);

/** Settles one file's format and header. */
export type PartReader = (part: NamedSource) => Promise<Input>;

export interface JoinRules {
  /** Gives what is to be read of one file. Closing that closes the file, as a failure does. */
  readonly contentOf: (file: Source, resources: SourceResources) => Promise<Source>;
  readonly readPart: PartReader;
  /** Whether what stands above a table's column names may differ from file to file. */
  readonly allowsOwnTitles: boolean;
}

/** Several files as one stream, with their shared header once. Only one of them is open at a time. */
export async function openJoined(
  descriptions: readonly SourceDescription[],
  rules: JoinRules,
  resources: SourceResources,
): Promise<Source> {
  const identity = await joinedIdentityOf(descriptions, resources);
  const joiner = new Joiner(descriptions, rules, resources);
  const { partStates = [] } = identity;
  const storedBytes = partStates.reduce((sum, { size }) => sum + size, 0);
  const areAllFiles = partStates.length === descriptions.length;
  const estimateSize = (): number => (areAllFiles ? joiner.estimateSize(storedBytes) : Infinity);
  const origin = { identity, parts: joiner.parts, growth: () => joiner.growth, estimateSize };
  const source = new StreamSource(joiner, resources.spill, origin);
  try {
    resources.onWait?.(() => source.close());
    await source.reach(1);
  } catch (error) {
    source.close();
    throw error;
  }
  source.contentName = joiner.contentName;
  source.derivation = joiner.derivation;
  source.table = joiner.table;
  return source;
}

/** The producer of the joined bytes. */
class Joiner {
  readonly chunks: AsyncIterable<Buffer>;
  /** The files that have been reached, other than empty ones. */
  readonly parts: InputPart[] = [];
  /** Of the first file that is not empty, which settles the format for all. */
  contentName: string | undefined;
  derivation: string | undefined;
  table: Table | undefined;
  /** How many bytes were appended to the files after each was opened. */
  growth = 0;
  readonly #rules: JoinRules;
  readonly #buffer = Buffer.allocUnsafeSlow(MiB);
  #first: NamedInput | undefined;
  /** How many bytes, and how many newlines, have been produced. */
  #size = 0;
  #newlines = 0;
  /** The bytes on disk of the files that have been read to their end, and the bytes that came of them. */
  #finished = { stored: 0, produced: 0 };
  /**
   * The terminator that the last file's last record lacked. It is produced only if another record follows.
   */
  #missingTerminator = NO_BYTES;
  /** Ends what is being opened or read. */
  #closeCurrent: (() => void) | undefined;
  #isClosed = false;

  constructor(descriptions: readonly SourceDescription[], rules: JoinRules, resources: SourceResources) {
    this.#rules = rules;
    this.chunks = this.#allChunks(descriptions, { ...resources, onWait: (close) => this.#setCurrent(close) });
  }

  close(): void {
    this.#isClosed = true;
    this.#closeCurrent?.();
  }

  /** Takes it that the files to come unpack as those before them did. */
  estimateSize(storedBytes: number): number {
    const { stored, produced } = this.#finished;
    return Math.max(this.#size, stored === 0 ? storedBytes : (storedBytes * produced) / stored);
  }

  #setCurrent(close: () => void): void {
    if (this.#isClosed) throw new Error('the input is closed');
    this.#closeCurrent = close;
  }

  async *#allChunks(
    descriptions: readonly SourceDescription[],
    resources: SourceResources,
  ): AsyncGenerator<Buffer> {
    for (const description of descriptions) {
      let name = nameOf(description);
      let storedBytes = 0;
      try {
        for await (const part of openParts(description, resources)) {
          name = part.name;
          storedBytes = part.source.identity.fileState?.size ?? 0;
          yield* this.#countedChunksOf({ name, source: await this.#rules.contentOf(part.source, resources) });
          name = nameOf(description);
        }
      } catch (error) {
        throw new GangsawError(`${name}: ${reasonOf(error)}`, undefined, { cause: error });
      }
      this.#finished = { stored: this.#finished.stored + storedBytes, produced: this.#size };
    }
  }

  /** Closes the file at its end. */
  async *#countedChunksOf(part: NamedSource): AsyncGenerator<Buffer> {
    const reader = new SourceReader(part.source, this.#buffer);
    try {
      this.#setCurrent(() => reader.close());
      for await (const chunk of this.#chunksOf(part, reader)) {
        this.#size += chunk.length;
        this.#newlines += countNewlines(chunk);
        yield chunk;
      }
    } finally {
      reader.close();
    }
  }

  async *#chunksOf(part: NamedSource, reader: SourceReader): AsyncGenerator<Buffer> {
    const { name, source } = part;
    this.table ??= source.table;
    await source.reach(1);
    if (source.available === 0) return;
    const input = await this.#rules.readPart(part);
    // The joined input is scanned, so this one need not be.
    source.startReadAhead();
    const skipped = this.#first
      ? repeatedHeaderOf(input, this.#first, this.#rules.allowsOwnTitles)
      : NO_BYTES;
    if (!this.#first) this.derivation = source.derivation;
    this.#first ??= { name, input };
    this.contentName ??= source.contentName ?? name;
    await source.reach(skipped.length + 1);
    if (source.available === skipped.length) return;
    if (this.#missingTerminator.length > 0) yield this.#missingTerminator;
    this.parts.push({
      name,
      start: this.#size,
      newlinesBefore: this.#newlines,
      skippedBytes: skipped.length,
      skippedLines: countNewlines(skipped),
    });
    const terminator = Buffer.from(input.indivisible ? '' : terminatorOf(input.format), 'latin1');
    let ending = NO_BYTES;
    for await (const chunk of reader.chunks(skipped.length)) {
      const lastBytes = chunk.subarray(Math.max(0, chunk.length - terminator.length));
      ending = Buffer.concat([ending, lastBytes]).subarray(-terminator.length);
      yield chunk;
    }
    this.#missingTerminator = ending.equals(terminator) ? NO_BYTES : inStyleOf(input.sample, terminator);
    this.growth += source.growth;
  }
}

/** A newline becomes CRLF for a file whose first line ends that way. */
function inStyleOf(sample: Buffer, terminator: Buffer): Buffer {
  const firstLine = sample.toString('latin1', 0, sample.indexOf('\n') + 1);
  return terminator.toString() === '\n' && firstLine.endsWith('\r\n') ? Buffer.from('\r\n') : terminator;
}
