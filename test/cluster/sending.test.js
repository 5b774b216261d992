// What goes to the agents with a command: files and variables.
import { text } from 'node:stream/consumers';
import { Manager } from 'gangsaw';
import { withPathsReplaced } from '../../dist/lib/src/cluster/agent/replace-paths.js';
import { SECRET, assertFailure, assertOutput } from '../support/cluster.js';
import { clusterTest, seq, test } from '../support/sandbox.js';

clusterTest('a pipe that the command names is sent along', { f: seq(9) }, {}, async (t, box, cluster) => {
  await box.sh('mkdir agent-tmp');
  await cluster.addAgents({ a: 2 }, { env: { TMPDIR: box.path('agent-tmp') } });
  const gangsaw = `gangsaw f ${cluster.flags.join(' ')} --range-size 4`;
  assertOutput(t, await box.sh(`${gangsaw} -- grep -vFf <(seq 7)`), '8\n9\n');
  const script = `'grep -vFf "$LIST"; [[ $LIST == $SHARED/agent-tmp/* ]]'`;
  assertOutput(
    t,
    await box.sh(`LIST=/dev/fd/5 ${gangsaw} --merge concat -c ${script} 5< <(seq 2 8)`),
    '1\n9\n',
  );
  const printsPath = await box.sh(`${gangsaw} --merge concat -c 'cat >/dev/null; ls /dev/fd/5' 5< <(seq 2)`);
  t.match(printsPath.stdout, /^\S+\/agent-tmp\//, "a script names the agent's copy");
});

const JOB = `import sys
from lib.words import WORD
for line in sys.stdin: print(WORD, open("own.txt").read(), open("../beside.txt").read(), line, end="")
`;

clusterTest(
  "the client's script wins over an agent's copy, in a directory that is still the agent's",
  {
    f: seq(4),
    'job.py': JOB,
    'lib/words.py': 'WORD = "new"',
    'agents/beside.txt': 'beside',
    'agents/a/own.txt': 'own',
    'agents/b/own.txt': 'own',
    'agents/b/job.py': JOB,
    'agents/b/lib/words.py': 'WORD = "old"',
  },
  { a: 1, b: 1 },
  async (t, box, cluster) => {
    const expected = seq(4).replace(/^\d/gm, 'new own beside $&');
    const args = ['f', ...cluster.flags, '--range-size', '2', '--merge', 'concat'];
    const run = await box.run([...args, '--', 'python3', 'job.py']);
    assertOutput(t, run, expected);
    t.equal(new Set(run.all('work-done').map(({ agent }) => agent)).size, 2, 'both agents ran it');
    t.equal(box.read('agents/b/lib/words.py'), 'WORD = "old"', "the agent's copy is left alone");
    t.same(box.list('agents/a'), ['.keep', 'own.txt'], 'nothing is put into the directory of an agent');

    assertOutput(t, await box.run([...args, '-c', 'python3 job.py | tee -a made.txt']), expected);
    const made = await box.sh('cat agents/*/made.txt | sort');
    t.equal(made.stdout, expected, "a file that the workers make ends up in the agent's directory");
  },
);

clusterTest(
  'a shell script travels with its mode and its checks, and a compiled program stays',
  { f: seq(2), 'bin/up.sh': '#!/bin/bash\ntr 1 x\n', 'dies.sh': 'sh -c "kill -9 \\$\\$" | cat\ncat\n' },
  { a: 1 },
  async (t, box, cluster) => {
    await box.sh('chmod +x bin/up.sh; cp /bin/false tool; cp /bin/cat agents/a/tool');
    const args = ['f', ...cluster.flags, '--merge', 'concat', '--retries', '0', '--'];
    assertOutput(t, await box.run([...args, 'bin/up.sh']), 'x\n2\n');
    assertFailure(t, await box.run([...args, 'bash', 'dies.sh']), 137, /SIGKILL|137/);
    assertOutput(t, await box.run([...args, './tool']), seq(2));
  },
);

clusterTest(
  '--send puts files and folders in the directory, once for each agent',
  { 'in/f': seq(20), 'in/model/sub/a.txt': 'a', 'in/big': 'x'.repeat(5_000_000), 'outside.txt': 'o' },
  { a: 2 },
  async (t, box, cluster) => {
    const run = (...args) => box.run(['f', ...cluster.flags, ...args], { cwd: box.path('in') });
    const sending = ['--send', 'model', '--send', 'big', '--send', '../outside.txt'];
    const script = 'cat model/sub/a.txt outside.txt - >/dev/null; wc -c <big';
    const sent = await run(...sending, '--range-size', '10', '--merge', 'concat', '-c', script);
    assertOutput(t, sent, '5000000\n'.repeat(sent.all('work-done').length));
    t.ok(sent.all('work-done').length > 3, 'there were several works');
    t.ok((await cluster.bytesCarried()) < 11_000_000, 'the files went into Redis once, and out once');
    assertFailure(t, await run('--send', 'none', '--', 'cat'), 2, /cannot send none .*no such file/);
    await box.sh('truncate -s 257M in/huge');
    assertFailure(t, await run('--send', 'huge', '--', 'cat'), 2, /huge passes the limit of 256 MiB/);
    assertFailure(t, await box.run(['in/f', '--send', 'in']), 2, /--send needs --cluster/);
  },
);

test("a path of the client's is replaced only where it starts", {}, async (t) => {
  const agentsPaths = new Map([['/ref', '/agent/ref']]);
  const replaced = (word) => withPathsReplaced({ argv: [word] }, agentsPaths).argv[0];
  for (const word of ['/ref', '-Ff/ref/a', '--file=/ref', 'cat "/ref"', '${DIR:-/ref}'])
    t.equal(replaced(word), word.replace('/ref', '/agent/ref'), word);
  for (const word of ['s/ref/alt/', '/mnt/ref/a', './ref', '/reference']) t.equal(replaced(word), word, word);
});

clusterTest(
  'a module that is edited between two outputs is sent again',
  { f: 'x\n' },
  { a: 1 },
  async (t, box, cluster) => {
    const manager = new Manager({ cluster: cluster.url, secret: SECRET, module: box.path('job.mjs') });
    for (const word of ['old', 'newer']) {
      box.write('job.mjs', `export default () => '${word}';\n`);
      t.equal(await text(manager.submit(box.path('f')).output), `${word}\n`, `the ${word} code runs`);
    }
    await manager.close();
  },
);

clusterTest('variables travel, but not PATH and HOME', { f: 'x\n' }, {}, async (t, box, cluster) => {
  await cluster.addAgents(
    { a: 1 },
    { env: { HOME: '/agent', TZ: 'AAA-3', VIRTUAL_ENV: '', CONDA_PREFIX: '' } },
  );
  const run = (env, ...args) => box.run(['f', ...cluster.flags, '--merge', 'concat', ...args], { env });
  const script = 'echo $MIN $((MAX + 1)) $HOME; date -d @0 +%H; env | grep -c ^UNNAM || :';
  const client = { MIN: '4', MAX: '8', HOME: '/client', UNNAMED: '1', TZ: 'JST-9' };
  assertOutput(t, await run(client, '-c', script), '4 9 /agent\n09\n0\n');
  const localHour = await box.sh('date -d @0 +%H', { env: { TZ: undefined } });
  assertOutput(t, await run({ TZ: undefined }, '--', 'date', '-d', '@0', '+%H'), localHour.stdout);
  const given = await run({ A: '1' }, '--env', 'A', '--env', 'B=x=y', '--', 'printenv', 'A', 'B');
  assertOutput(t, given, '1\nx=y\n');
  assertFailure(t, await run({}, '--env', 'UNSET', '--', 'cat'), 2, /UNSET: that variable is not set/);
  assertFailure(t, await run({}, '--env', 'PATH', '--', 'cat'), 2, /each agent keeps its own/);

  box.write('zones/Far/Away', '');
  const farAway = await run({ TZ: 'Far/Away', TZDIR: box.path('zones') }, '--', 'cat');
  assertFailure(t, farAway, 125, /agent a lacks the time zone Far\/Away/);
  const inVirtualenv = await run({ VIRTUAL_ENV: '/my/venv' }, '--', 'python3', '-c', 'print(1)');
  assertOutput(t, inVirtualenv, '1\n', /agent a: no virtualenv is active there, but \/my\/venv is/);
});

clusterTest(
  'a variable that a script, an argument or a module reads travels, unless the agent has its own',
  {
    f: 'x\n',
    'job.sh': 'echo $MIN $OWN; env | grep -c ^UNREAD || : # UNREAD\n',
    'sum.sh': 'echo $((1 + MIN))\n',
    'job.mjs': 'const { MIN } = process.env;\nexport default () => MIN ?? "unset";\n',
    'job.py': 'import os\ndef process(record): return os.environ.get("MIN", "unset")\n',
  },
  {},
  async (t, box, cluster) => {
    await cluster.addAgents({ a: 1 }, { env: { OWN: 'agent' } });
    const env = { MIN: '4', OWN: 'client', UNREAD: '1' };
    const run = (...args) => box.run(['f', ...cluster.flags, ...args], { env });
    assertOutput(t, await run('--split', '--', 'sh', 'job.sh'), '4 agent\n0\n');
    assertOutput(t, await run('--split', '--', 'awk', '{ print ENVIRON["MIN"] }'), '4\n');
    assertOutput(t, await run('--module', 'job.py'), '4\n');
    assertOutput(t, await run('--module', 'job.mjs'), '4\n');
    assertOutput(t, await run('--split', '--', 'sh', 'sum.sh'), '5\n');
  },
);

clusterTest(
  'the trial runs on agents, with what is sent',
  {
    f: seq(50_000),
    'tag.py':
      'import os, sys\ntag = open("tag").read() + os.environ["A"]\nfor n in sys.stdin: print(tag, n, end="")',
    'save.py': 'import sys\nopen("saved", "w").write(sys.stdin.read())',
    tag: 't',
  },
  { a: 1, b: 1 },
  async (t, box, cluster) => {
    const tagged = await box.run([
      'f',
      ...cluster.flags,
      '--send',
      'tag',
      '--env',
      'A=1',
      '--',
      'python3',
      'tag.py',
    ]);
    assertOutput(t, tagged, seq(50_000).replace(/^\d/gm, 't1 $&'));
    t.ok(tagged.all('work-done').length > 1, 'a command that treats each record by itself is split');
    const saved = await box.run(['f', ...cluster.flags, '--', 'python3', 'save.py']);
    assertOutput(t, saved, '');
    t.ok(box.read('saved') === seq(50_000), 'a file that it writes lands on the client');
  },
);
