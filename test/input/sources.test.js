import { setImmediate as nextTurn } from 'node:timers/promises';
import { Manager } from 'gangsaw';
import { FixedSizeSource } from '../../dist/lib/src/input/sources/fixed-size-source.js';
import { Input } from '../../dist/lib/src/input/input.js';
import { describeSource, openSource } from '../../dist/lib/src/input/sources/open-source.js';
import { readRange } from '../../dist/lib/src/input/read.js';
import { commandSpecOf } from '../../dist/lib/src/manager/command/command-spec.js';
import { collecting } from '../../dist/lib/src/output/collecting.js';
import { seq, test } from '../support/sandbox.js';

/** A source with no descriptor, whose reads overlap as those over a network would. */
class MemorySource extends FixedSizeSource {
  #bytes;

  constructor(text) {
    super(text.length);
    this.#bytes = Buffer.from(text);
  }

  async read(into, offset) {
    const count = this.#bytes.copy(into, 0, offset);
    await nextTurn();
    return into.subarray(0, count);
  }
}

test('a source with no descriptor is cut and counted', {}, async (t) => {
  const header = 'id,text\n';
  const row = '1,"a\n2,b"\n';
  const rows = 200_000;
  const input = await Input.read(new MemorySource(header + row.repeat(rows)), 'csv', {}, true);
  const startOf = (index) => header.length + index * row.length;
  t.equal(input.header.toString(), header, 'the header');
  const check = async (index) => {
    t.equal(await input.cut(0, startOf(index - 1) + 1, true), startOf(index), `the cut before row ${index}`);
    t.equal(await input.lines.at(startOf(index)), 2 + 2 * index, `the line of row ${index}`);
  };
  await Promise.all([150_001, 3, 70_000, 199_999].map(check));
  t.equal(await input.countRecords(Infinity), rows, 'the records');
});

test('a source with no descriptor feeds workers', {}, async (t) => {
  const text = seq(300_000);
  const manager = new Manager({ workers: 2 });
  const { destination, bytes } = collecting();
  const options = { command: ['cat'], rangeSize: 700_000 };
  const job = manager.host.submit({
    input: { kind: 'generated', name: 'memory', open: () => new MemorySource(text), lines: 300_000 },
    output: { kind: 'shared', destination, order: 'submitted' },
    options,
    spec: () => commandSpecOf(options),
  });
  const summary = await job.summary;
  await manager.close();
  t.equal(summary.error, undefined, 'the job succeeds');
  t.equal(summary.works, 3, 'the works');
  t.ok(bytes().toString() === text, 'the output');
});

test('a rejected record is copied from a source with no descriptor', {}, async (t, box) => {
  const manager = new Manager({ workers: 2, rejects: box.path('bad') });
  const { destination, bytes } = collecting();
  const options = { command: ['awk', '$0 == 7 { exit 3 } 1'], retries: 0 };
  manager.host.submit({
    input: { kind: 'generated', name: 'memory', open: () => new MemorySource(seq(9)), lines: 9 },
    output: { kind: 'shared', destination, order: 'submitted' },
    options,
    spec: () => commandSpecOf(options),
  });
  await manager.close();
  t.equal(bytes().toString(), seq(9).replace('7\n', ''), 'the output');
  t.equal(box.read('bad'), '7\n', 'the rejected record');
});

test("a file's description opens the same bytes again", { f: seq(9) }, async (t, box) => {
  const first = await openSource(describeSource(box.path('f'), {}), {});
  const reopen = () => openSource(JSON.parse(JSON.stringify(first.description)), {});
  const second = await reopen();
  t.equal((await readRange(second, { start: 2, end: 99 })).toString(), seq(9).slice(2), 'the bytes');
  t.match(
    first.identity.version(),
    /^18 bytes, modified \d+, sample [\da-f]+$/,
    'the version that journals hold',
  );
  t.equal(second.identity.version(), first.identity.version(), 'the version is the same');
  box.write('f', seq(8));
  const changed = await reopen();
  t.not(changed.identity.version(), first.identity.version(), 'until the file changes');
  for (const source of [first, second, changed]) source.close();
});
