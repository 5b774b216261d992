import t from 'tap';
import { Driver } from './driver.js';

const SAMPLE = { size: 10, divisible: false };
const URGENT = { isUrgent: true, outputKey: undefined, retries: 0 };
const runningJobs = (driver) => driver.running.map(({ job }) => job);

t.test('urgent jobs take the next free slots, in order, and stop no work', async (t) => {
  const driver = new Driver().submit({ size: 30 }, { rangeBytes: 10 }).submit({ size: 10 });
  driver.submit(SAMPLE, URGENT).submit(SAMPLE, URGENT);
  t.same(runningJobs(driver), [1], 'the one slot is still at its work');
  for (const job of [3, 4, 1]) {
    driver.succeed(driver.running[0]);
    t.same(runningJobs(driver), [job], `job ${job} is next`);
  }
  t.same(driver.all('stop'), [], 'nothing was stopped');
});

t.test('an urgent job runs though all the jobs that may be open are waiting for it', async (t) => {
  const driver = new Driver();
  for (let job = 1; job <= 30; job++)
    driver.submit({ size: 10, openAnswers: [{ kind: 'awaitingInput', job }] });
  t.ok(driver.all('open').length < 30, 'no more jobs may be opened');
  driver.submit(SAMPLE, URGENT);
  t.same(runningJobs(driver), [31], 'the running job');
});

t.test('an urgent job runs though the buffer is full', async (t) => {
  const driver = new Driver({ workers: 2, bufferBytes: 5 }).submit({ size: 30 }, { rangeBytes: 10 });
  driver.succeed(driver.running[1]);
  t.same(runningJobs(driver), [1], 'a slot is left idle');
  driver.submit(SAMPLE, URGENT);
  t.same(runningJobs(driver), [1, 2], 'the urgent job takes it');
});

t.test('an urgent job whose open was deferred is still the next to start', async (t) => {
  const driver = new Driver().submit({ size: 30 }, { rangeBytes: 10 });
  const deferral = { kind: 'openDeferred', job: 2, shortage: 'too many open files' };
  driver.submit({ ...SAMPLE, openAnswers: [deferral] }, URGENT);
  driver.succeed(driver.running[0]);
  driver.tick(200);
  t.same(runningJobs(driver), [2], 'the running job');
});

t.test('an urgent job that is cancelled in the queue is never opened', async (t) => {
  const driver = new Driver().submit({ size: 10 }).submit(SAMPLE, URGENT).submit(SAMPLE, URGENT);
  driver.tell({ kind: 'cancelled', job: 2 });
  driver.succeed(driver.running[0]);
  t.same(
    driver.all('open').map(({ job }) => job),
    [1, 3],
    'the jobs opened',
  );
});

t.test('a sample is retried only after a kill from outside', async (t) => {
  const killed = { kind: 'signalled', signal: 9 };
  for (const [what, outcome, attempts] of [
    ['a kill', { failure: killed }, 3],
    ["a shell's report of a kill", { failure: { kind: 'exited', code: 143 } }, 3],
    ['a lost agent', { failure: { kind: 'agentLost', agent: 'a', how: 'died' } }, 3],
    ['an exit', { failure: { kind: 'exited', code: 3 } }, 1],
    ['a crash', { failure: { kind: 'signalled', signal: 11 } }, 1],
    ["the confinement's own kill", { failure: killed, effects: { exceeded: 'output' } }, 1],
  ]) {
    const driver = new Driver({ workers: 2 }).submit({ size: 10, divisible: false });
    driver.submit(SAMPLE, { ...URGENT, retriesAfterKill: 2 });
    while (driver.running[1]) driver.end(driver.running[1], { kind: 'failed', ...outcome });
    t.equal(driver.all('start').length - 1, attempts, `${what}: the attempts`);
    t.same(driver.all('shortOfMemory'), [], `${what}: the job beside it keeps its workers`);
  }
});
