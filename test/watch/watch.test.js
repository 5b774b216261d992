import { appendFileSync, renameSync } from 'node:fs';
import { lines, seq, test, until } from '../support/sandbox.js';

const WATCH = [
  'watch',
  'in',
  '--output-dir',
  'in/out',
  '--',
  'sh',
  '-c',
  'x=$(cat); [ "$x" != bad ] && echo "$x" | tr a-z A-Z',
];

async function stop(run) {
  run.child.kill('SIGINT');
  return run.ended;
}

test('watch keeps each output in step with its file', { 'in/first': 'first\n' }, async (t, box) => {
  const run = box.start(WATCH);
  const becomes = (name, content) =>
    until(() => box.read(`in/out/${name}`) === content, `${name} to be ${content}`);
  await becomes('first', 'FIRST\n');
  box.write('in/deep/paused', 'half\nof a li');
  await until(() => box.read('in/out/deep/paused'));
  appendFileSync(box.path('in/deep/paused'), 'ne\n');
  await becomes('deep/paused', 'HALF\nOF A LINE\n');
  box.write('in/.upload', 'up');
  await becomes('.upload', 'UP\n');
  renameSync(box.path('in/.upload'), box.path('in/deep/uploaded'));
  await becomes('deep/uploaded', 'UP\n');
  renameSync(box.write('elsewhere', 'renamed\n'), box.path('in/first'));
  await becomes('first', 'RENAMED\n');
  box.write('in/first', 'bad\n');
  await becomes('first', undefined);
  t.equal((await stop(run)).signal, 'SIGINT');
  t.same(
    run.all('job-started').filter(({ path }) => path.includes('out')),
    [],
    'its own outputs are never inputs',
  );

  box.write('in/first', 'mended\n');
  const restarted = box.start(WATCH);
  await becomes('first', 'MENDED\n');
  box.write('in/last', 'last\n');
  await becomes('last', 'LAST\n');
  await stop(restarted);
  t.same(
    restarted.all('job-started').map(({ path }) => path),
    ['in/first', 'in/last'],
    'a finished file is not done again',
  );
  t.same(box.list('in/out'), ['.gangsaw-journal', 'deep', 'first', 'last']);
});

test('watch refuses what cannot work', { 'in/a': '' }, async (t, box) => {
  t.match(await box.run(['watch', 'in', '--output-dir', 'in/.', '--', 'cat']), {
    status: 2,
    stderr: /must not be the watched directory/,
  });
  t.match(await box.run(['watch', 'nowhere', '--output-dir', 'out', '--', 'cat']), {
    status: 2,
    stderr: /not a directory/,
  });
});

test('ps lists a live run with its workers', { f: seq(9) }, async (t, box) => {
  const run = box.start(['--split', '-j3', 'f', '--', 'sleep', '99']);
  await until(() => run.running.length === 3);
  const listed = lines((await box.sh('gangsaw ps --json')).stdout)
    .map((line) => JSON.parse(line))
    .find(({ pid }) => pid === run.pid);
  t.same(listed.workers.map(({ pid }) => pid).sort(), run.running.map(({ pid }) => pid).sort());
  t.ok(listed.memoryBytes > 2 ** 20);
  t.match(
    (await box.sh('gangsaw ps')).stdout,
    new RegExp(`${run.pid} +manager +3 +\\d+% +[\\d.]+ MiB +gangsaw .*-j3 f -- sleep 99\n *\\d+ +worker`),
  );
  await stop(run);
  t.notMatch((await box.sh('gangsaw ps')).stdout, `${run.pid} `);
});

test("a zip's output loses the extension, and is no other input's", { a: 'packed\n' }, async (t, box) => {
  await box.sh('mkdir in; zip -q in/a.zip a');
  const run = box.start(['watch', 'in', '--output-dir', 'out', '--', 'cat']);
  await until(() => box.read('out/a') === 'packed\n', 'the output');
  box.write('in/a', 'plain\n');
  await until(() => run.stderr.includes('which is that of in/a.zip'), 'the refusal');
  await stop(run);
  t.equal(box.read('out/a'), 'packed\n', 'the first output stays');
  t.equal(box.read('out/a.zip'), undefined, 'nothing has the name of a zip');
});
