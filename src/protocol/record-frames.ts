/**
 * A work as records, for a shipped worker that has no scanners of its own. After the `work` line come:
 *
 *     spans LENGTH COUNT\n       COUNT pairs of 32-bit offsets, each record's start and end, in this host's
 *                                byte order; then LENGTH bytes
 *     delimited LENGTH BYTE\n    LENGTH bytes of records that each end in that byte
 *     end 0 0\n
 *
 * The first frame is always the header's. worker-bin/python/gangsaw_host/serving.py reads them.
 */
import { RecordSplitter, type Frame } from './record-splitter.js';

const END_FRAME = Buffer.from('end 0 0\n');

/** Gives a `RecordSplitter`'s frames as the bytes to send, in pieces. */
export class RecordFramer {
  readonly #splitter: RecordSplitter;

  constructor(...settings: ConstructorParameters<typeof RecordSplitter>) {
    this.#splitter = new RecordSplitter(...settings);
  }

  push(chunk: Buffer): Buffer[] {
    return this.#splitter.push(chunk).flatMap(piecesOf);
  }

  end(): Buffer[] {
    return [...this.#splitter.end().flatMap(piecesOf), END_FRAME];
  }
}

function piecesOf(frame: Frame): Buffer[] {
  const { bytes } = frame;
  if ('delimiter' in frame)
    return [Buffer.from(`delimited ${bytes.length} ${frame.delimiter.charCodeAt(0)}\n`), bytes];
  const { spans } = frame;
  return [Buffer.from(`spans ${bytes.length} ${spans.length / 2}\n`), Buffer.from(spans.buffer), bytes];
}
