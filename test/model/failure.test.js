import { constants } from 'node:os';
import t from 'tap';
import { codeOf, explain, isShortage, usageError } from '../../dist/lib/src/model/errors.js';
import { describeFailure, failureOf, isRetryable, statusOf } from '../../dist/lib/src/model/failure.js';

for (const { failure, text, status, retryable } of [
  { failure: { kind: 'exited', code: 3 }, text: 'exited with status 3', status: 3, retryable: true },
  { failure: { kind: 'exited', code: 127 }, text: 'exited with status 127', status: 127, retryable: false },
  { failure: { kind: 'signalled', signal: 9 }, text: 'killed by SIGKILL', status: 137, retryable: true },
  { failure: { kind: 'signalled', signal: 40 }, text: 'killed by signal 40', status: 168, retryable: true },
  {
    failure: { kind: 'timedOut', afterMs: 1500 },
    text: 'timed out after 1.5s',
    status: 124,
    retryable: true,
  },
  { failure: { kind: 'saidFail', reason: '' }, text: 'the worker said fail', status: 1, retryable: true },
  { failure: failureOf(usageError('wrong')), text: 'wrong', status: 2, retryable: false },
  { failure: failureOf(new Error('odd')), text: 'odd', status: 125, retryable: false },
]) {
  t.test(`the failure "${text}"`, async (t) => {
    t.equal(describeFailure(failure), text, 'its words');
    t.equal(statusOf(failure, []), status, 'its exit status');
    t.equal(isRetryable(failure), retryable, 'whether it is retried');
  });
}

t.test('a failure never exits as a success, or as "no result"', async (t) => {
  t.equal(statusOf({ kind: 'exited', code: 0 }, []), 125, 'status 0');
  t.equal(statusOf({ kind: 'saidFail', reason: '' }, [1]), 125, 'an --ok-exit status');
});

t.test('a system error is explained once, and keeps its code', async (t) => {
  const fields = { code: 'EMFILE', errno: -constants.errno.EMFILE, syscall: 'open' };
  const explained = explain('cannot read it', Object.assign(new Error("EMFILE: open 'f'"), fields));
  t.equal(explained.message, 'cannot read it: too many open files', 'the message has no call and no path');
  t.equal(explain('outer', explained), explained, 'a second explanation changes nothing');
  t.equal(codeOf(explained), 'EMFILE', "the code is the cause's");
  t.ok(isShortage(explained), 'it is a shortage');
  t.notOk(isShortage(new Error('odd')), 'an error with no code is none');
});
