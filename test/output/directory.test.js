import { readFileSync, symlinkSync } from 'node:fs';
import { gunzipSync, gzipSync } from 'node:zlib';
import { Manager } from 'gangsaw';
import '../support/library.js';
import { PYTHON, kill, lines, seq, test, until } from '../support/sandbox.js';
import { objectServer } from '../support/servers.js';

const outputsIn = async (box, directory) =>
  lines(
    (await box.sh(`cd ${directory} && find . -type f ! -name .gangsaw-journal | cut -c3- | sort`)).stdout,
  );
/** The inputs on which a work has started. */
const inputsRun = (run) => {
  const paths = new Map(run.all('job-started').map(({ id, path }) => [id, path]));
  return [...new Set(run.all('work-started').map(({ id }) => paths.get(id)))].sort((a, b) =>
    a.localeCompare(b),
  );
};
const TREE = { 'in/2024/a': seq(3), 'in/2025/a': seq(3, 4), 'in/2025/b': seq(3, 7) };

test('outputs keep as much of a path as tells the inputs apart', TREE, async (t, box) => {
  const run = await box.run([...Object.keys(TREE), '--output-dir', 'all', '--', 'tr', '\n', ' ']);
  t.equal(run.status, 0, 'the status');
  t.equal(run.stdout, '', 'stdout');
  t.same(await outputsIn(box, 'all'), ['2024/a', '2025/a', '2025/b'], 'two directories');
  t.equal(box.read('all/2025/a'), '4 5 6 ', 'an output');
  await box.run(['in/2025/a', box.path('in/2025/b'), '--output-dir', 'new/one', '--', 'cat']);
  t.same(await outputsIn(box, 'new/one'), ['a', 'b'], 'one directory');
});

test("a directive's output has its path below the working directory", TREE, async (t, box) => {
  const stdin = './in/2024/a\nin/2025/a\n{"path":"in/2025/b","output":"own"}\n';
  t.equal((await box.run(['--output-dir', 'out', '--', 'cat'], { stdin })).status, 0, 'the status');
  t.same(await outputsIn(box, 'out'), ['in/2024/a', 'in/2025/a'], 'the outputs');
  t.equal(box.read('own'), seq(3, 7), 'a directive with an output of its own');
  await box.sh('cd in/2024; echo ../2025/b | gangsaw --output-dir ../../up -- cat');
  t.same(await outputsIn(box, 'up'), [box.path('in/2025/b').slice(1)], 'an input above that directory');
  const again = await box.run(['--output-dir', 'out', '--', 'cat'], { stdin: 'in/2024/a\nout/in/2025/a\n' });
  t.equal(again.status, 2, 'the status for an input among the outputs');
  t.match(again.stderr, 'out/in/2025/a is inside --output-dir', 'its message');
});

test("an output keeps its input's compression", {}, async (t, box) => {
  for (const name of ['a.gz', 'b.data']) box.write(name, gzipSync(seq(9)));
  box.write('c', seq(9));
  await box.run(['a.gz', 'b.data', 'c', '--output-dir', 'out', '--', 'grep', '7']);
  t.equal(gunzipSync(readFileSync(box.path('out/a.gz'))).toString(), '7\n', 'by its name');
  t.equal(gunzipSync(readFileSync(box.path('out/b.data'))).toString(), '7\n', 'by its first bytes');
  t.equal(box.read('out/c'), '7\n', 'none');
});

test('no output lands on another, on an input or outside', { ...TREE, 'o/x': 'x\n' }, async (t, box) => {
  symlinkSync('../in/2024', box.path('o/2024'));
  symlinkSync('o/x', box.path('x'));
  for (const [args, message] of [
    [['in/2024/a', './in/2024/a', '--output-dir', 'new'], 'would both be written to new/a'],
    [['in/2025/a', 'in/2025/b', '--output-dir', 'in/2025'], 'would replace the input in/2025/a'],
    [['x', '--output-dir', 'o'], 'would replace the input x'],
    [['in/2025/a', 'in/2024/a', '--output-dir', 'o'], 'the output of in/2024/a would be outside o'],
    [['-', '--output-dir', 'new'], 'stdin has no name'],
    [['x', '--output-dir', 'new', '-o', 'f'], 'give only one of -o and --output-dir'],
  ]) {
    const run = await box.run([...args, '--', 'rev']);
    t.equal(run.status, 2, `the status of ${args.join(' ')}`);
    t.match(run.stderr, message, 'its message');
    t.same(run.all('work-started'), [], 'no work has started');
  }
  t.same(box.list(), ['in', 'o', 'x'], 'nothing is made');
});

test(
  'a shard that fails has no output, and the others do',
  { a: '1\n', b: 'x\n', c: '3\n' },
  async (t, box) => {
    const args = ['a', 'b', 'c', '--output-dir', 'out', '--resume', '--', 'jq', '.'];
    t.match((await box.run(args)).stderr, /^gangsaw: b.*exited with status/m, 'the failure');
    t.same(await outputsIn(box, 'out'), ['a', 'c'], 'the outputs');
    box.write('b', '2\n');
    const resumed = await box.run(args);
    t.equal(resumed.status, 0, 'the status once it is mended');
    t.same(inputsRun(resumed), ['b'], 'only that shard runs');
  },
);

test(
  '--resume skips the shards that are finished and unchanged',
  { a: 'a\n', b: 'b\n', s: 's/^/1/' },
  async (t, box) => {
    const run = (...flags) => box.run(['a', 'b', '--output-dir', 'out', ...flags, '--', 'sed', '-f', 's']);
    await run();
    const skipping = await run('--resume');
    t.same(inputsRun(skipping), [], 'nothing has changed');
    t.match(skipping.all('job-ended'), [{ status: 'done', bytes: 2 }, { status: 'done' }], 'both are done');
    t.same(inputsRun(await run()), ['a', 'b'], 'with no --resume');
    box.write('a', 'c\n');
    t.same(inputsRun(await run('--resume')), ['a'], 'an input has changed');
    box.write('out/b', 'edited\n');
    t.same(inputsRun(await run('--resume')), ['b'], 'an output has changed');
    box.write('s', 's/^/2/');
    t.same(inputsRun(await run('--resume', '--allow-changed')), [], 'an edit that is allowed');
    t.same(inputsRun(await run('--resume')), ['a', 'b'], 'the script has changed');
    t.same(inputsRun(await run('--resume', '--ok-exit', '3')), ['a', 'b'], 'an option has changed');
    t.equal(box.read('out/a'), '2c\n', 'the last output');
  },
);

test('a partial shard starts over if its input has changed', { a: '1\nx\n', b: '3\n' }, async (t, box) => {
  const args = ['a', 'b', '--range-size', '1', '--output-dir', 'out', '--resume', '--', 'jq', '.'];
  await box.run(args);
  t.ok(box.list('out').includes('a.gangsaw-partial'), 'the first run leaves a partial shard');
  box.write('a', '7\n8\n');
  t.equal((await box.run(args)).status, 0, 'the status');
  t.equal(box.read('out/a'), '7\n8\n', 'the output');
});

test(
  'a skipped shard still gives its bad records, status and counts',
  { a: '1\nx\n3\n', b: 'y\n' },
  async (t, box) => {
    const twice = async (directory, ...args) => {
      await box.run(['--output-dir', directory, ...args]);
      const resumed = await box.run(['--output-dir', directory, '--resume', ...args]);
      t.same(inputsRun(resumed), [], `nothing runs again for ${directory}`);
      return resumed;
    };
    t.equal((await twice('jq', 'a', '--rejects', 'bad', '--', 'jq', '.')).status, 123, 'the status');
    t.equal(box.read('bad'), 'x\n', 'the bad record');
    t.equal((await twice('grep', 'a', 'b', '--', 'grep', 'z')).status, 1, 'no match');
    t.equal((await twice('count', 'a')).all('job-ended')[0].lines, 3, 'the count');
  },
);

test('a URL is a shard too', {}, async (t, box) => {
  const server = await objectServer(t, gzipSync(seq(9)));
  const url = `${new URL(server.url).origin}/data/a.gz?token=secret`;
  const args = [url, '--output-dir', 'out', '--resume', '--', 'grep', '7'];
  await box.run(args);
  t.equal(gunzipSync(readFileSync(box.path('out/a.gz'))).toString(), '7\n', 'the output');
  const resumed = await box.run(args);
  t.equal(resumed.status, 0, 'the status of a resume');
  t.same(inputsRun(resumed), [], 'it is skipped');
  t.notMatch(box.read('out/.gangsaw-journal'), 'secret', 'the journal has no query');
});

test("a flow's split job takes outputDir", { a: '1\n', b: '2\n' }, async (t, box) => {
  box.write(
    'flow',
    'read:split:{"path":["out/a","out/b"],"command":["cat"],"output":"all"}\n' +
      'write:split:{"path":["a","b"],"command":["tr","12","xy"],"outputDir":"out"}\n',
  );
  t.equal((await box.run(['flow', 'flow'])).status, 0, 'the status');
  t.equal(box.read('all'), 'x\ny\n', 'a reader of the outputs has waited for them');
  t.same(inputsRun(await box.run(['flow', 'flow', '--resume'])), [], 'a resume has nothing to do');
  await box.sh('rm out/b');
  await box.run(['flow', 'flow', '--resume']);
  t.equal(box.read('out/b'), 'y\n', 'a missing output is made again');
});

test('a pair is skipped until either file changes', { a: '1\n', b: '2\n' }, async (t, box) => {
  const args = ['a', 'b', '--paired', '--output-dir', 'out', '--resume', '--', 'cat'];
  await box.run(args);
  t.same(inputsRun(await box.run(args)), [], 'nothing has changed');
  box.write('b', '3\n');
  await box.run(args);
  t.equal(box.read('out/a'), '1\n3\n', 'the second file has changed');
});

test("no output lands on a pair's second file", { 'one/s': '1\n', 'two/s': '2\n' }, async (t, box) => {
  const flags = ['--paired', '--output-dir', 'two', '--', 'cat'];
  const run = await box.run(['one/s', 'two/s', ...flags]);
  t.equal(run.status, 2, 'the status');
  t.match(run.stderr, 'the output of one/s would replace the input two/s');
  t.match((await box.run(flags, { stdin: 'one/s\ntwo/s\n' })).stderr, 'two/s is inside --output-dir');
  t.equal(box.read('two/s'), '2\n', 'the second file');
});

test('the library takes outputDir', { 'in/a': 'a\n' }, async (t, box) => {
  const manager = new Manager({ command: ['cat'], outputDir: box.path('out') });
  manager.submit(box.path('in/a'));
  await manager.close();
  t.equal(box.read(`out${box.path('in/a')}`), 'a\n', 'the output');
});

const TAG = `import json, sys
for line in sys.stdin:
    row = json.loads(line)
    print(json.dumps({**row, "double": 2 * row["n"]}))
`;

test('80 zstd shards through Python, with the manager killed twice', { 'tag.py': TAG }, async (t, box) => {
  const names = Array.from({ length: 80 }, (_, index) => `${1000 + index}.jsonl`);
  for (const [index, name] of names.entries())
    box.write(`in/${name}`, seq(20, 20 * index).replace(/\d+/g, '{"n":$&}'));
  await box.sh('zstd -q --rm in/*; mkdir out');
  const inputs = names.map((name) => `in/${name}.zst`);
  const args = [...inputs, '--output-dir', 'out', '--resume', '--', PYTHON, '-S', 'tag.py'];
  const finished = () => box.list('out').filter((name) => name.endsWith('.zst'));
  for (const killAt of [15, 40, undefined]) {
    const before = new Set(finished().map((name) => `in/${name}`));
    const run = box.start(args);
    if (killAt) await until(() => finished().length >= killAt, `${killAt} shards`, 100_000);
    if (killAt) kill(run.pid);
    await run.ended;
    t.equal(run.status, killAt ? null : 0, 'the status');
    const repeated = inputsRun(run).filter((input) => before.has(input));
    t.same(repeated, [], 'no finished shard runs again');
  }
  t.equal(box.list('out').length, 81, 'only the outputs and the journal are left');
  const serial = await box.sh(`zstd -dc in/* | ${PYTHON} tag.py`);
  await box.sh('zstd -dq out/*.zst');
  const rows = lines(serial.stdout);
  const isSerial = (name, index) =>
    box.read(`out/${name}`) === `${rows.slice(20 * index, 20 * index + 20).join('\n')}\n`;
  t.same(
    names.filter((name, index) => !isSerial(name, index)),
    [],
    'each equals its serial run',
  );
});
