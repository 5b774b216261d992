import { startTestOf } from '../../src/input/cutting/record-start.js';
import { RecordSplitter, type Frame } from '../../src/protocol/record-splitter.js';
import type { Work } from './serve.js';
import { decode, forgetStrayBytes } from './text.js';

/** Records as text without their terminators, some at a time. The first batch is the header's. */
export function* recordsOf(
  chunks: Iterable<Buffer>,
  splitter: RecordSplitter,
): Generator<string[], undefined> {
  for (const chunk of chunks) yield* splitter.push(chunk).map(textsOf);
  yield* splitter.end().map(textsOf);
}

function textsOf(frame: Frame): string[] {
  if ('delimiter' in frame) return splitAt(frame.delimiter, frame.bytes);
  const { bytes, spans } = frame;
  const texts: string[] = [];
  for (let index = 0; index < spans.length; index += 2)
    texts.push(decode(bytes.subarray(spans[index], spans[index + 1])));
  return texts;
}

/** Lines are decoded a chunk at a time and then split, which is several times as fast as one by one. */
function splitAt(delimiter: string, bytes: Buffer): string[] {
  const records = decode(bytes.subarray(0, -1)).split(delimiter);
  if (delimiter !== '\n') return records;
  return records.map((record) => (record.endsWith('\r') ? record.slice(0, -1) : record));
}

export interface RecordContext {
  readonly path: string;
  readonly header: string | undefined;
}

/**
 * What a user's function is called with. The header is a record of the job's first work, and context for all.
 */
export function recordsAndContext(work: Work): {
  batches: Iterable<string[]>;
  context: RecordContext;
  headerRecords: number;
} {
  const { format, headerEnd } = work.layout;
  const isFirstWork = work.start === 0;
  // A job's first work begins with the header, and the later ones repeat it.
  const headerBytes = isFirstWork ? headerEnd : work.headerBytes;
  forgetStrayBytes();
  const records = recordsOf(
    work.chunks,
    new RecordSplitter(format, headerBytes, isFirstWork, startTestOf(format)),
  );
  const header = records.next().value ?? [];
  function* batches(): Generator<string[]> {
    if (isFirstWork) yield header;
    yield* records;
  }
  const context = { path: work.path, header: header.at(-1) };
  return { batches: batches(), context, headerRecords: isFirstWork ? header.length : 0 };
}
