import t from 'tap';
import { Conversion } from '../../dist/lib/src/output/conversion/conversion.js';
import { readableOf } from '../../dist/lib/src/protocol/output-parts.js';

function start(written, ...next) {
  const conversion = new Conversion({ container: 'parquet', isNamedByUser: true });
  const buffers = next.map((text) => Buffer.from(text));
  return () => conversion.requireStart(readableOf(Buffer.from(written)), buffers);
}

const REST = 'x'.repeat(20);

t.doesNotThrow(start('', 'PAR1'), 'a few bytes are not judged');
t.doesNotThrow(start('PA', 'R1', `\x15${REST}`), 'a mark may come in parts');
t.throws(start('PAR1', ` gene${REST}`), /prints "PAR1 gene/, 'text is refused once it shows');
t.doesNotThrow(start(`{"a":"${REST}`, REST), 'later bytes are not judged');
