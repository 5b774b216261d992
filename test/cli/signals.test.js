import { GANGSAW, clusterTest, kill, seq, test, until } from '../support/sandbox.js';

const WAITING_FILTER = ['sh', '-c', 'echo $$ >pid; until [ -e go ]; do sleep 0.02; done; cat'];
const WAITING_MODULE = `import { existsSync, writeFileSync } from 'node:fs';
export default async (record) => {
  writeFileSync('pid', process.pid + '\\n');
  while (!existsSync('go')) await new Promise((resolve) => setTimeout(resolve, 20));
  return record;
};`;
const FILES = { f: seq(3), 'wait.mjs': WAITING_MODULE };
const ONE_ATTEMPT = ['f', '-j1', '--retries', '0', '--range-size', '1M'];
const WORKERS = { 'a filter': ['--', ...WAITING_FILTER], 'a module': ['--module', './wait.mjs'] };

const workerPid = (box) => until(() => box.read('pid')?.endsWith('\n') && Number(box.read('pid')));

async function assertUndisturbed(t, box, run) {
  box.write('go', '');
  await run.finish();
  t.equal(run.status, 0, 'the exit status');
  t.equal(run.stdout, seq(3), 'the output');
  t.equal(run.stderr, '', 'no retry, and no debugger');
}

for (const [worker, args] of Object.entries(WORKERS)) {
  test(`under nohup, the manager and ${worker} outlive SIGHUP`, FILES, async (t, box) => {
    const env = { _: '/usr/bin/nohup' };
    const run = box.spawn('nohup', [process.execPath, GANGSAW, ...ONE_ATTEMPT, ...args], { env });
    kill(await workerPid(box), 'SIGHUP');
    kill(run.pid, 'SIGHUP');
    await assertUndisturbed(t, box, run);
  });
}

for (const line of [
  'nohup gangsaw "$@" </dev/null >out 2>&1 & echo $! >manager; wait $!',
  `nohup sh -c 'gangsaw "$@" >out & echo $! >manager; wait $!' sh "$@"`,
]) {
  test(`a run outlives SIGHUP under dash: ${line}`, FILES, async (t, box) => {
    const run = box.spawn('dash', ['-c', line, 'dash', ...ONE_ATTEMPT, ...WORKERS['a filter']]);
    await workerPid(box);
    kill(Number(await until(() => box.read('manager'))), 'SIGHUP');
    box.write('go', '');
    t.equal((await run.finish()).status, 0, 'the exit status');
    t.equal(box.read('out'), seq(3), 'the output');
  });
}

test('without nohup, SIGHUP ends a run, whatever it inherited in its environment', FILES, async (t, box) => {
  const run = box.start([...ONE_ATTEMPT, ...WORKERS['a module']], { env: { GANGSAW_NOHUP: '1' } });
  await workerPid(box);
  kill(run.pid, 'SIGHUP');
  t.equal((await run.finish()).signal, 'SIGHUP', 'the signal that it died by');
});

test('SIGUSR1 opens no debugger in the manager or a shipped worker', FILES, async (t, box) => {
  const run = box.start([...ONE_ATTEMPT, ...WORKERS['a module']]);
  kill(await workerPid(box), 'SIGUSR1');
  kill(run.pid, 'SIGUSR1');
  await assertUndisturbed(t, box, run);
});

clusterTest('SIGUSR1 opens no debugger in an agent', FILES, {}, async (t, box, cluster) => {
  const agent = box.start(['agent', '-q', ...cluster.flags], { events: false });
  const run = box.start([...ONE_ATTEMPT, '-q', ...cluster.flags, ...WORKERS['a filter']]);
  await workerPid(box);
  kill(agent.pid, 'SIGUSR1');
  await assertUndisturbed(t, box, run);
  kill(agent.pid, 'SIGTERM');
  t.notMatch((await agent.finish()).stderr, /debugger|inspector/i, "the agent's stderr");
});

const SIGNAL_DURING_START_UP = `const inspector = require('node:inspector');
process.debugPort = 0;
process.kill(process.pid, 'SIGUSR1');
while (!inspector.url());
process.on('exit', () => require('node:fs').writeFileSync('url', String(inspector.url())));`;

test(
  "a debugger that SIGUSR1 opened during Node's own start-up is closed",
  { 'early.cjs': SIGNAL_DURING_START_UP },
  async (t, box) => {
    const run = await box.spawn(process.execPath, ['-r', './early.cjs', GANGSAW, '--version']).finish();
    t.equal(run.status, 0, 'the exit status');
    t.equal(box.read('url'), 'undefined', "the debugger's address");
  },
);
