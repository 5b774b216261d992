import { coresAvailable } from '../../dist/lib/src/posix/cpu-allowance.js';
import { lines, seq, test } from '../support/sandbox.js';

const SHOWS = 'cat >/dev/null; echo "${OMP_NUM_THREADS-none} ${OPENBLAS_NUM_THREADS-none}"';
const shown = async (box, flags, env) => {
  const run = await box.run(['f', ...flags, '-c', SHOWS], { env });
  return [...new Set(lines(run.stdout))];
};

test("a split work's libraries get its share of the cores", { f: seq(1000) }, async (t, box) => {
  const share = Math.max(1, Math.floor(coresAvailable() / 2));
  t.same(await shown(box, ['--split', '-j2']), [`${share} ${share}`], 'with two workers');
  t.same(await shown(box, ['--split', '-j1']), ['none none'], 'with one');
  t.same(await shown(box, ['--split', '-j2'], { OMP_NUM_THREADS: '7' }), ['7 none'], "with the user's own");
  t.same(await shown(box, ['-j2']), ['none none'], 'in a job of one work');
});

test('a command whose rows tell the number of threads gives the serial output', {}, async (t, box) => {
  box.write('f', seq(5000));
  box.write('job.sh', 'sed "s/$/ ${OMP_NUM_THREADS-all}/"');
  const run = await box.run(['f', '--range-size', '5k', '--', 'sh', 'job.sh']);
  t.ok(run.stdout === seq(5000).replaceAll('\n', ' all\n'), 'the output');
});
