import t from 'tap';
import { Driver } from './driver.js';

const job = 1;
const failure = { kind: 'error', message: 'no space left on device', status: 125 };
const COMPLETE = { kind: 'finished', job, complete: true };
const INCOMPLETE = { kind: 'finished', job, complete: false };
const CANCELLED = { kind: 'cancelled', job };
const MERGE_FAILED = { kind: 'ioFailed', job, failure, destinationFailed: false };
const WRITE_FAILED = { kind: 'ioFailed', job, failure, destinationFailed: true };

for (const [name, facts, status] of [
  ['nothing goes wrong', [COMPLETE], 'done'],
  ['its merge fails', [MERGE_FAILED, INCOMPLETE], 'failed'],
  ['its output cannot be closed', [COMPLETE, WRITE_FAILED], 'failed'],
  ['a cancel stops its last write', [CANCELLED, INCOMPLETE], 'cancelled'],
  ['a cancel comes too late to stop it', [CANCELLED, COMPLETE], 'done'],
  ['a cancel ends its merge command', [CANCELLED, MERGE_FAILED, INCOMPLETE], 'cancelled'],
  ['its destination fails after a cancel', [CANCELLED, WRITE_FAILED, INCOMPLETE], 'failed'],
  ['a cancel follows a failure', [MERGE_FAILED, CANCELLED, WRITE_FAILED, INCOMPLETE], 'failed'],
]) {
  t.test(`a job whose works all succeeded is ${status} where ${name}`, async (t) => {
    const driver = new Driver().submit({ size: 10 });
    driver.succeed(driver.running[0]);
    driver.tell(...facts, { kind: 'outputClosed', job });
    t.equal(driver.all('conclude')[0].tally.status, status, 'the final status');
    t.equal(driver.all('fail').length, status === 'failed' ? 1 : 0, 'the failures reported');
  });
}

t.test('a job that is cancelled in the queue is never opened', async (t) => {
  const driver = new Driver().submit({ size: 10 }).submit({ size: 10 });
  driver.tell({ kind: 'cancelled', job: 2 });
  t.match(driver.all('closeOutput')[0], { job: 2, tally: { status: 'cancelled' } }, 'it ends at once');
  driver.succeed(driver.running[0]);
  t.equal(driver.all('open').length, 1, 'only the first job is opened');
});

t.test('a cancelled job that writes a summary waits for its turn', async (t) => {
  const driver = new Driver().submit({ size: 10 }).submit({ size: 10 }, { summarised: true });
  driver.tell({ kind: 'cancelled', job: 2 });
  t.equal(driver.all('closeOutput').length, 0, 'it waits for the first job');
  driver.succeed(driver.running[0]);
  driver.tell(COMPLETE, { kind: 'outputClosed', job }, { kind: 'concluded', job });
  t.equal(driver.all('closeOutput').at(-1).job, 2, 'it ends after the first job');
});
