// A script hides its program's crash, and no last run can show what the serial run would do.
import { SCRIPTS, withBadLines } from '../support/failing-scripts.js';
import { seq, test } from '../support/sandbox.js';

const FILES = {
  f: withBadLines(6000, 1112),
  ...SCRIPTS,
  'logs.py': `import logging\nlogging.basicConfig(filename='run.log')\n${SCRIPTS['crash.py']}`,
};

test('the job fails at the crash, and leaves no hole in its output', FILES, async (t, box) => {
  const doubled = seq(1111).replace(/\d+/g, (number) => String(2 * Number(number)));
  for (const [script, ...flags] of [['logs.py'], ['crash.py', '--retries', '0']]) {
    box.write('job.sh', `python3 ${script} | cat`);
    const run = await box.run(['f', '--range-size', '4k', ...flags, '--', 'sh', 'job.sh']);
    t.ok(run.stdout === doubled, `${script}: the serial output`);
    t.equal(run.status, 1, `${script}: the program's status`);
  }
});
