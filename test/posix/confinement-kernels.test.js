// The trial on kernels that lack what a recent one has.
import { spawnSync } from 'node:child_process';
import { readFileSync, rmSync } from 'node:fs';
import { Confined } from '../support/confined.js';
import { KERNELS, withoutCalls, withoutSignalScopes } from '../support/kernels.js';
import { GANGSAW, ROOT, seq, test } from '../support/sandbox.js';

const FILES = {
  f: seq(20_000),
  'helper.py': 'def twice(line): return line.strip() + line\n',
  'pure.py': 'import sys, helper\nsys.stdout.writelines(map(helper.twice, sys.stdin))\n',
  'pure.js':
    "readline = require('readline').createInterface({ input: process.stdin }).on('line', console.log)",
  'pure.pl': 'print scalar reverse while <STDIN>',
  'pure.sh': 'rev 2>/dev/null | while read -r line; do echo "<$line>"; done',
  'counts.py': 'import sys\nsys.stdout.writelines(f"{n} {line}" for n, line in enumerate(sys.stdin))\n',
  'swallows.py': `import sys
lines = list(sys.stdin)
sys.stdout.writelines(lines)
try:
    open('copy', 'w').writelines(lines)
except OSError:
    pass
`,
  'swallows.sh': 'tee copy 2>/dev/null || true',
};

/** Runs gangsaw with two workers, and gives its output beside the serial run's. */
async function compare(box, prefix, command) {
  const [program, ...words] = [...prefix, process.execPath, GANGSAW, '-j2', '--range-size', '40K'];
  const args = [...words, '--events', 'events', 'f', '--', ...command.split(' ')];
  const run = await box.spawn(program, args, { env: { PYTHONDONTWRITEBYTECODE: '' } }).finish();
  const works = readFileSync(box.path('events'), 'utf8').match(/"work-done"/g).length;
  const copy = box.read('copy');
  const serial = await box.sh(`cat f | ${command}`);
  for (const name of ['events', 'copy', '__pycache__'])
    rmSync(box.path(name), { recursive: true, force: true });
  return { stderr: run.stderr, works, copy, isSerial: run.stdout === serial.stdout };
}

function testTrialUnder(name, prefixIn) {
  test(`the trial under ${name}`, FILES, async (t, box) => {
    const prefix = await prefixIn(box);
    for (const command of ['python3 pure.py', 'node pure.js', 'perl pure.pl', 'bash pure.sh']) {
      const { stderr, works, isSerial } = await compare(box, prefix, command);
      t.equal(stderr, '', `${command} has a verdict`);
      t.ok(works > 1, 'is split');
      t.ok(isSerial, "and gives the serial run's output");
    }
    t.ok((await compare(box, prefix, 'python3 counts.py')).isSerial, 'a script that counts stays whole');
    for (const command of ['python3 swallows.py', 'sh swallows.sh']) {
      const { stderr, works, copy } = await compare(box, prefix, command);
      // On arm64, gVisor's trial ends at the first write.
      const isSeen = works > 1 || (name === 'gVisor' && stderr.includes('copy'));
      t.ok(isSeen, `${command} is seen to write`);
      t.ok(copy === FILES.f, "and its file is the serial run's");
    }
  });
}

testTrialUnder('a Landlock that refuses signal scopes', withoutSignalScopes);
for (const [name, prefix] of Object.entries(KERNELS)) testTrialUnder(name, () => prefix);

/** runsc itself does not start under the sandbox's TMPDIR. */
const GVISOR = [
  'env',
  '-u',
  'TMPDIR',
  // As in a container. bash then asks the name service's socket for its user's shell.
  '-u',
  'SHELL',
  'runsc',
  '--network=none',
  '--ignore-cgroups',
  'do',
  '--force-overlay=false',
];
// It needs root.
if (spawnSync(GVISOR[0], [...GVISOR.slice(1), 'true']).status === 0)
  // On arm64 its trial ends at any write, even one to a cache.
  testTrialUnder('gVisor', (box) => [...GVISOR, 'env', `TMPDIR=${box.temp}`, 'PYTHONDONTWRITEBYTECODE=1']);

test('a Landlock that refuses signal scopes is used without them', {}, async (t, box) => {
  const run = await new Confined(box).run('kill -0 $PPID || echo refused', {
    before: withoutSignalScopes(box),
  });
  t.ok(run.kernel.landlockAbi >= 1 && run.kernel.landlockAbi < 6, `ABI ${run.kernel.landlockAbi}`);
  t.equal(run.stdout, 'refused\n', 'the manager then checks signals');
});

test('without seccomp filters, a notice says so', FILES, async (t, box) => {
  const [program, ...words] = withoutCalls('seccomp');
  const run = await box
    .spawn(program, [...words, process.execPath, GANGSAW, 'f', '--', 'python3', 'pure.py'])
    .finish();
  t.match(run.stderr, /running as one work.*it needs seccomp filters/, 'with the cause');
  t.equal(run.status, 0, 'and the job runs');
});

/** Ignores SIGHUP, as under nohup, and sends one to a traced child that has yet to make its exec. */
const HANGS_UP_EARLY = `
const load = (name) => import('${ROOT}/dist/lib/src/posix/' + name + '.js');
(await load('processes/nohup')).ignoreSighup();
const { pid } = (await load('confinement/confined-spawn')).spawnConfined({
  argv: ['true'],
  env: [],
  fds: new Map([[1, 1]]),
  policy: { kernel: { trap: 'ptrace', landlockAbi: 0 } },
  supervisor: { answer: () => ({ kind: 'proceed' }) },
  onCreated: (child) => process.kill(child, 'SIGHUP'),
});
(await load('processes/reaper')).whenExited(pid, (exit) => process.exit(exit.code ?? 1));`;

test('a signal before a traced exec holds nothing up', { 'early.mjs': HANGS_UP_EARLY }, async (t, box) => {
  const run = await box.sh(`timeout -s KILL 20 ${process.execPath} early.mjs`);
  t.equal(run.status, 0, 'the command runs');
});
