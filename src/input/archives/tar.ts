import { Parser, type ReadEntry } from 'tar';
import { GangsawError, reasonOf } from '../../model/errors.js';
import { Queue } from '../../model/queue.js';
import { excerpt } from '../../model/text.js';
import { TAR_BLOCK_BYTES } from '../../records/binary.js';
import { damaged } from './damaged.js';
import { isDataMember } from './members.js';

const FILE_TYPES = new Set(['File', 'OldFile', 'ContiguousFile']);
/** These hold no data. Any other type is refused, so that nothing is left out in silence. */
const EMPTY_TYPES = /^(Directory|GNUDumpDir|SymbolicLink|FIFO|\w+Device|TapeVolumeHeader)$/;
/** How a sparse file is named in the pax format, where it is a plain file that begins with a map. */
const SPARSE_PATH = /(^|\/)GNUSparseFile\.\d+\//;

/** A file's name, or the next bytes of the file that was last named. */
type Piece = string | Buffer;

/** Reads the files of a tar archive, once and in order. */
export class TarReader {
  readonly #pieces: AsyncIterator<Piece, undefined>;
  /** Set where the end of one file has shown the next. */
  #nextName: string | undefined;

  constructor(chunks: AsyncIterable<Buffer>) {
    this.#pieces = piecesOf(chunks);
  }

  /** Moves on to the next file, and gives its name. Unset at the archive's end. */
  async nextFile(): Promise<string | undefined> {
    while (this.#nextName === undefined) {
      const { value } = await this.#pieces.next();
      if (value === undefined || typeof value === 'string') return value;
    }
    const name = this.#nextName;
    this.#nextName = undefined;
    return name;
  }

  /** The bytes of the file that `nextFile` has named. */
  async *bytes(): AsyncGenerator<Buffer> {
    let piece = await this.#pieces.next();
    while (Buffer.isBuffer(piece.value)) {
      yield piece.value;
      piece = await this.#pieces.next();
    }
    this.#nextName = piece.value;
  }
}

async function* piecesOf(chunks: AsyncIterable<Buffer>): AsyncGenerator<Piece, undefined> {
  const found = new Queue<Piece | Error>();
  const parser = new Parser({ strict: true, brotli: false, zstd: false });
  let hasEndMark = false;
  let current: ReadEntry | undefined;
  function onEntry(entry: ReadEntry): void {
    current = entry;
    const isWanted = !EMPTY_TYPES.test(entry.type) && isDataMember(entry.path);
    if (isWanted) found.push(refusalOf(entry) ?? entry.path);
    if (isWanted) entry.on('data', (bytes) => found.push(bytes));
    else entry.resume();
  }
  parser.on('entry', onEntry).on('ignoredEntry', onEntry);
  parser.on('eof', () => (hasEndMark = true));
  parser.on('error', (error) => found.push(damaged('tar', reasonOf(error).replace(/^TAR_\w+: /, ''))));
  for await (const chunk of chunks) {
    // The parser keeps what it has not used, and the chunk is about to be overwritten.
    let rest = Buffer.from(chunk);
    // It also drops all that follows the end mark, so between files it is given one block at a time.
    while (rest.length > 0 && !hasEndMark) {
      const step = rest.subarray(0, Math.max(TAR_BLOCK_BYTES, current?.blockRemain ?? 0));
      parser.write(step);
      rest = rest.subarray(step.length);
    }
    if (rest.some((byte) => byte !== 0)) found.push(damaged('tar', 'more follows its end'));
    for (let piece = found.shift(); piece !== undefined; piece = found.shift()) {
      if (piece instanceof Error) throw piece;
      yield piece;
    }
  }
  if (!hasEndMark) throw damaged('tar', 'it was cut short');
}

function refusalOf({ type, path }: ReadEntry): Error | undefined {
  if (FILE_TYPES.has(type) && !SPARSE_PATH.test(path)) return undefined;
  const isSparse = type === 'SparseFile' || FILE_TYPES.has(type);
  const what = type === 'Link' ? 'a hard link' : isSparse ? 'a sparse file' : `of the type ${type}`;
  return new GangsawError(`${excerpt(path)} in this tar archive is ${what}; unpack it first`);
}
