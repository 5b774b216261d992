// The input of a pipeline's serial stages is not all kept, and they are retried all the same.
import { readdirSync, readlinkSync, statSync } from 'node:fs';
import { kill, test, until } from '../support/sandbox.js';

const MiB = 1024 * 1024;
const LINES = 3_000_000;
/** 200 MB of numbered lines, so that a byte out of place changes a checksum. */
const MAKE_INPUT = `seq -f '%066.0f' ${LINES} >f`;
/** It reads all its input, and then waits for the file `go`. */
const WAITING_SUM = 'cut -c2- | { cksum; touch read; until [ -e go ]; do sleep 0.02; done; }';

/** The size of the nameless files, on disk or in memory, that a process has open. */
function temporaryBytesOf(pid) {
  const paths = readdirSync(`/proc/${pid}/fd`).map((fd) => `/proc/${pid}/fd/${fd}`);
  const nameless = paths.filter((path) => readlinkSync(path).endsWith('(deleted)'));
  return nameless.reduce((bytes, path) => bytes + statSync(path).size, 0);
}

async function startUntilRead(box, args) {
  const run = box.start(['-j2', '--range-size', '4M', ...args, '-c', WAITING_SUM]);
  await until(() => box.read('read') !== undefined, 'the serial stage to read its input', 100_000);
  return run;
}

test('serial stages keep a bounded part of their input', {}, async (t, box) => {
  await box.sh(MAKE_INPUT);
  const run = await startUntilRead(box, ['f']);
  const keptMiB = Math.round(temporaryBytesOf(run.pid) / MiB);
  box.write('go', '');
  t.ok(keptMiB < 130, `${keptMiB} MiB are kept of 189`);
  t.equal((await run.finish()).stdout, (await box.sh('cut -c2- f | cksum')).stdout, 'the output');
});

test('serial stages that are killed late are retried', {}, async (t, box) => {
  await box.sh(`${MAKE_INPUT}; mkfifo fifo`);
  const serial = await box.sh('cut -c2- f | cksum');
  for (const [input, runsWhole] of [
    ['f', true],
    ['fifo', false],
  ]) {
    await box.sh('rm -f read go');
    const writer = input === 'fifo' && box.sh('cat f >fifo');
    const run = await startUntilRead(box, [input]);
    kill(-run.all('serial-started')[0].pid);
    await until(() => run.all('serial-started').length === 2, 'the retry');
    box.write('go', '');
    await Promise.all([run.finish(), writer]);
    t.equal(run.status, 0, `${input}: the status`);
    t.equal(run.stdout, serial.stdout, `${input}: the output`);
    t.equal(/running as one work: the retry of/.test(run.stderr), runsWhole, `${input}: the whole pipeline`);
  }
});

test('a retry in the middle of the input stops the works', {}, async (t, box) => {
  await box.sh(MAKE_INPUT);
  const script = 'cut -c2- | { if mkdir m 2>/dev/null; then head -c 90M >/dev/null; kill -9 0; fi; cksum; }';
  const run = await box.run([
    '-j1',
    '--range-size',
    '4M',
    '--buffer',
    '8M',
    '--retries',
    '1',
    'f',
    '-c',
    script,
  ]);
  t.equal(run.stdout, (await box.sh('cut -c2- f | cksum')).stdout, 'the output');
  t.ok(run.all('work-done').length < 45, `${run.all('work-done').length} of 48 works were done`);
});
