import t from 'tap';
import { RecordSplitter } from '../../dist/lib/src/protocol/record-splitter.js';

const WITH_BOM = Buffer.from('\uFEFFa;b');

/** The records of a whole file, with a character for each byte. */
function recordsOf(format) {
  const splitter = new RecordSplitter(format, 0, true);
  const frames = [...splitter.push(WITH_BOM), ...splitter.end()];
  return frames.flatMap(({ bytes, spans }) =>
    Array.from({ length: spans.length / 2 }, (_, index) =>
      bytes.toString('latin1', spans[2 * index], spans[2 * index + 1]),
    ),
  );
}

t.same(
  recordsOf({ kind: 'delimited', delimiter: 'a;', perRecord: 1 }),
  ['', 'b'],
  'a record of text loses its byte order mark',
);
t.same(
  recordsOf({ kind: 'bytes' }),
  [...WITH_BOM.toString('latin1')],
  'under --format bytes, no byte is lost',
);
