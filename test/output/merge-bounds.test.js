import { peakMiB, seq, test, until } from '../support/sandbox.js';

const MiB = 1024 * 1024;

/** Lines on both sides of the lengths at which the counter and the merges stop holding a line in memory. */
const LONG_LINES = [256 * 1024, MiB - 2, MiB - 1, MiB, 2 * MiB]
  .flatMap((length) => {
    const line = 'x'.repeat(length);
    return [line, line, 'a', `${line.slice(1)}y`, '\\:\\:', line, ''];
  })
  .join('\n');

test(
  'long lines are merged as short ones are',
  { f: `${LONG_LINES}${'z'.repeat(2 * MiB)}` },
  async (t, box) => {
    for (const script of ['nl', 'cat -n', 'grep -n x', 'uniq -c', 'sort | uniq -c', 'sort -u']) {
      const serial = await box.sh(`cat f | ${script}`);
      const run = await box.run(['-j2', '--range-size', '1M', 'f', '-c', script]);
      t.ok(run.raw.equals(serial.raw), `${script}: the serial run's output`);
      t.ok(run.all('work-done').length > 5, `${script}: works`);
    }
  },
);

test('a line of 300 MiB is not held in memory', {}, async (t, box) => {
  await box.sh("{ head -c 300M /dev/zero | tr '\\0' x; echo; } >f");
  const addedBytes = { 'cat -n': 7, 'grep -n x': 2, 'uniq -c': 8, 'sort | uniq -c': 8 };
  for (const [script, added] of Object.entries(addedBytes)) {
    const gangsaw = box.start(['-j2', 'f', '-o', 'out', '-c', script]);
    gangsaw.finish();
    const peak = await peakMiB(gangsaw);
    t.ok(peak < 280, `${script}: the manager's peak of ${Math.round(peak)} MiB`);
    t.equal(Number((await box.sh('wc -c <out; rm out')).stdout), 300 * MiB + 1 + added, `${script}: size`);
  }
});

test("the sum of one work's output is that output", { f: 'a\n' }, async (t, box) => {
  const run = await box.run(['f', '--merge', 'sum', '-c', 'cat >/dev/null; echo 07 1e-05']);
  t.equal(run.stdout, '07 1e-05\n');
});

test('a work that prints without end is refused at the limit of a sum', { f: 'a\nb\n' }, async (t, box) => {
  // The limit on a file's size ends a run that would fill the disk.
  const run = await box.sh("ulimit -f 100000; gangsaw f --split --merge sum -c 'cat >/dev/null; yes 1'");
  t.match(run, { status: 125, stderr: 'cannot sum an output of over 16 MiB' });
});

test('numbered lines are not held back on stdout', { f: seq(1000) }, async (t, box) => {
  const script = 'until [ "$GANGSAW_START" = 0 ] || [ -e go ]; do sleep 0.02; done; cat';
  const run = box.start(['-j2', '--split', 'f', '-c', `sh -c '${script}' | cat -n`]);
  await until(() => run.stdout.startsWith('     1\t1\n'), "the first work's lines");
  box.write('go', '');
  t.equal((await run.finish()).stdout, (await box.sh('cat -n f')).stdout, 'the output');
});
