import t from 'tap';
import { CLUSTER_TRAITS } from '../../dist/lib/src/cluster/client/cluster-traits.js';
import { Driver } from './driver.js';

const KiB = 1024;
const MiB = 1024 * KiB;
const HUGE = 100_000 * MiB;

const runningBytes = ({ running: [{ range }] }) => range.end - range.start;

t.test('a file is shared among the slots', async (t) => {
  const driver = new Driver({ workers: 4 }).submit({ size: 400 });
  t.equal(driver.runningRanges, '0-100 100-200 200-300 300-400');
});

t.test('an indivisible job is one work', async (t) => {
  const driver = new Driver({ workers: 4 }).submit({ size: 400, divisible: false });
  t.equal(driver.runningRanges, '0-400');
});

t.test('--range-size is rounded up to whole records', async (t) => {
  const driver = new Driver({ workers: 2 }).submit({ size: 400 }, { rangeBytes: 25 });
  t.equal(driver.runningRanges, '0-30 30-60');
});

for (const [name, shape, bytes] of [
  ['a filter', { style: 'filter' }, 64 * MiB],
  ['a sort', { style: 'sort' }, 256 * MiB],
  ['a persistent worker', { style: 'persistent' }, 1],
  ['a persistent worker on a cluster', { style: 'persistent', runner: CLUSTER_TRAITS }, 16 * KiB],
  ['a filter whose slow work is saved', { savesSlowWork: true }, 1],
  ['a filter on a cluster', { style: 'filter', runner: CLUSTER_TRAITS }, 16 * KiB],
  ['a filter on a stream', { style: 'filter', size: Infinity }, 4 * MiB],
]) {
  t.test(`the first work of ${name} is ${bytes} bytes`, async (t) => {
    const driver = new Driver({ recordBytes: 1 }).submit({ size: HUGE, ...shape });
    t.equal(runningBytes(driver), bytes);
  });
}

t.test('a small remainder joins the work before it', async (t) => {
  const driver = new Driver().submit({ size: 18_000, runner: CLUSTER_TRAITS });
  t.equal(driver.runningRanges, '0-18000');
});

t.test("a fast persistent worker's works grow eightfold, up to 8 MiB", async (t) => {
  const driver = new Driver({ recordBytes: 1 }).submit({ size: HUGE, style: 'persistent' });
  for (const bytes of [KiB, 8 * KiB, 64 * KiB, 512 * KiB, 4 * MiB, 8 * MiB, 8 * MiB]) {
    driver.nowMs += 0.125;
    driver.succeed(driver.running[0]);
    t.equal(runningBytes(driver), bytes, `the next work is ${bytes} bytes`);
  }
});

t.test("a slow filter's next work takes a second, or a third of --timeout", async (t) => {
  const afterFourSeconds = (rules) => {
    const driver = new Driver({ recordBytes: 1 }).submit({ size: HUGE }, rules);
    driver.nowMs = 4000;
    driver.succeed(driver.running[0]);
    return runningBytes(driver);
  };
  t.equal(afterFourSeconds({}), 16 * MiB, 'with no time-out');
  t.equal(afterFourSeconds({ timeoutMs: 1500 }), 8 * MiB, 'with a time-out of 1.5 s');
});

t.test("a work's output is sized to a third of --buffer", async (t) => {
  const driver = new Driver({ recordBytes: 1, bufferBytes: 12 * MiB }).submit({ size: HUGE });
  driver.nowMs = 1000;
  driver.succeed(driver.running[0], { outputBytes: 128 * MiB });
  t.equal(runningBytes(driver), 2 * MiB, 'a command that doubles its input gets 2 MiB');
});
