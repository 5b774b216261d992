import { readFileSync, readdirSync } from 'node:fs';
import { GANGSAW, exactly, kill, seq, splitTest as test, stateOf, until } from '../support/sandbox.js';

const WAITING = ['perl', '-pe', 'select(undef, undef, undef, 0.02) until -e "go"'];
/** A traced process that is stopped shows as `t`. */
const isStopped = (pid) => /^[tT]$/.test(stateOf(pid));

/** In a process group of its own, as a shell starts a job. The kernel drops SIGTSTP in an orphaned one. */
function startJob(box, args) {
  const gangsaw = [process.execPath, GANGSAW, '--split', '--events', '3'];
  return box.spawn('perl', ['-e', 'setpgrp; exec @ARGV', '--', ...gangsaw, ...args]);
}

/** Every thread of the workers and their descendants. */
function workerThreads(box, run) {
  const pids = box.survivors().filter((pid) => pid !== run.pid);
  return pids.flatMap((pid) => readdirSync(`/proc/${pid}/task`).map(Number));
}

test('Ctrl-Z stops the workers and their time-outs, and fg goes on', { f: seq(9) }, async (t, box) => {
  const run = startJob(box, ['f', '--timeout', '2s', '--retries', '0', '--', ...WAITING]);
  await until(() => run.running.length === 4);
  kill(run.pid, 'SIGTSTP');
  await until(() => [run, ...run.running].every(({ pid }) => isStopped(pid)));
  await box.sh('sleep 2.2; touch go');
  kill(run.pid, 'SIGCONT');
  t.match(await run.finish(), { stdout: exactly(seq(9)), status: 0 });
});

test("Ctrl-Z stops every thread of a script's commands", { f: seq(9) }, async (t, box) => {
  box.write(
    'wait.cjs',
    `const fs = require('fs'); fs.writeFileSync('ready', '');
    const timer = setInterval(() => fs.existsSync('go') && clearInterval(timer), 20);`,
  );
  const run = startJob(box, ['f', '-j1', '-c', `${process.execPath} wait.cjs | cat; cat`]);
  await until(() => box.read('ready') !== undefined);
  kill(run.pid, 'SIGTSTP');
  await until(() => isStopped(run.pid) && workerThreads(box, run).every(isStopped));
  t.ok(workerThreads(box, run).length > 4, 'there are threads');
  box.write('go', '');
  kill(run.pid, 'SIGCONT');
  t.match(await run.finish(), { stdout: exactly(seq(9)), status: 0 });
});

/** From SIGUSR2 on, the manager's main thread is busy until the file `free` exists. */
const BUSY = `const fs = require('node:fs');
process.on('SIGUSR2', () => {
  fs.writeFileSync('busy', 'yes');
  while (!fs.existsSync('free'));
});`;

test('a SIGCONT that comes before SIGTSTP is handled is not lost', { f: seq(9), BUSY }, async (t, box) => {
  box.env.NODE_OPTIONS = '--require ./BUSY';
  const run = startJob(box, ['f', '-j1', '--', ...WAITING]);
  const hasNoSignalPending = () => /^ShdPnd:\s*0+$/m.test(readFileSync(`/proc/${run.pid}/status`, 'latin1'));
  await until(() => run.running.length === 1);
  kill(run.pid, 'SIGUSR2');
  await until(() => box.read('busy'));
  for (const signal of ['SIGTSTP', 'SIGCONT']) {
    kill(run.pid, signal);
    await until(hasNoSignalPending);
  }
  await box.sh('touch free go');
  await until(() => run.child.exitCode !== null, 'the run to end', 20_000);
  t.match(await run.finish(), { stdout: exactly(seq(9)), status: 0 });
});

test('Ctrl-Z also stops the workers that are being spawned', { f: seq(60) }, async (t, box) => {
  const run = startJob(box, ['f', '-j60', '--range-size', '1', '--', ...WAITING]);
  await until(() => box.survivors().length > 17);
  kill(run.pid, 'SIGTSTP');
  await until(() => isStopped(run.pid));
  await until(() => workerThreads(box, run).every(isStopped), 'every worker to stop', 5000);
  box.write('go', '');
  kill(run.pid, 'SIGCONT');
  t.match(await run.finish(), { stdout: exactly(seq(60)), status: 0 });
});
