import { GANGSAW, peakMiB, test } from '../support/sandbox.js';
import { job } from './lines.js';

const many = (count, line) => Array.from({ length: count }, (_, index) => line(`j${index}`)).join('');

test(
  '200 map/reduce jobs with outputs finish within 512 descriptors',
  {
    f: 'b\na\n',
    'out/.keep': '',
    flow: many(200, (id) =>
      job(id, 'mapreduce', { path: 'f', map: 'cat', reduce: 'cat', reducers: 1, output: `out/${id}` }),
    ),
  },
  async (t, box) => {
    const run = await box.sh(`ulimit -n 512; exec '${process.execPath}' '${GANGSAW}' flow flow -j2`);
    t.equal(run.stderr, '', 'stderr');
    t.equal(run.status, 0, 'the status');
    t.equal((await box.sh('cat out/*')).stdout, 'a\nb\n'.repeat(200), 'the outputs');
  },
);

test(
  '30,000 independent jobs take less than 250 MiB',
  { flow: many(30_000, (id) => job(id, 'sleep', { seconds: 0 })) },
  async (t, box) => {
    const run = box.start(['flow', 'flow', '-j64'], { events: false });
    const peak = await peakMiB(run);
    t.equal(run.status, 0, 'the status');
    t.ok(peak < 250, `the peak was ${Math.round(peak)} MiB`);
  },
);
