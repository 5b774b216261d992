import { seq, test } from '../support/sandbox.js';
import { runWithSmallTmpdir } from '../support/small-tmpdir.js';

test(
  'a map/reduce whose TMPDIR fills is right, or fails and says why',
  { f: seq(300_000) },
  async (t, box) => {
    const serial = (await box.sh('LC_ALL=C sort f | uniq -c')).stdout;
    const statuses = new Set();
    for (const sizeMiB of [1, 4, 7, 9, 11, 12, 40]) {
      const args = ['mapreduce', '-j2', 'f', '--map', 'cat', '--reduce', 'uniq -c'];
      const run = await runWithSmallTmpdir(box, sizeMiB * 1024, args);
      statuses.add(run.status === 0);
      if (run.status === 0) t.ok(run.stdout === serial, `${sizeMiB} MiB: the serial output`);
      else t.match(run.stderr, /no space left/i, `${sizeMiB} MiB: the cause`);
    }
    t.equal(statuses.size, 2, 'some sizes were enough, and some were not');
  },
);

test(
  'a file that has filled TMPDIR is not forgotten with its removal',
  { f: seq(600_000) },
  async (t, box) => {
    box.write('job.sh', 'cat >middle; cat >/dev/null; wc -l <middle; rm middle');
    const run = await runWithSmallTmpdir(box, 1024, ['f', '-j2', '--merge', 'sum', '--', 'sh', 'job.sh']);
    if (run.status === 0) t.equal(run.stdout, '600000\n', 'the serial output');
    else t.match(run, { status: 125, stderr: /is full/ }, 'the cause');
  },
);
