import { chmodSync } from 'node:fs';
import { Manager } from 'gangsaw';
import '../support/library.js';
import { PARTIAL_RUNS, restorePartialRun } from '../support/released.js';
import { seq, splitTest, test, until } from '../support/sandbox.js';

const BY_LINE = ['-j1', '--range-size', '1', '--retries', '0', 'f', '-o', 'out'];
/** Prints each line after `tag`, and fails on the line `stop`. */
const shell = (tag, stop) => `#!/bin/sh\nwhile read x; do [ $x != ${stop} ] || exit 3; echo ${tag}$x; done\n`;
const python = (tag, stop) =>
  `import sys\nfor x in sys.stdin:\n    if int(x) == ${stop}: sys.exit(3)\n    print('${tag}' + x, end='')\n`;
const awk = (tag, stop) => `$1 == ${stop} { exit 3 } { print "${tag}" $1 }\n`;
const javascript = (tag, stop) =>
  `export default (x) => { if (Number(x) === ${stop}) throw new Error('stop'); return '${tag}' + x; };\n`;
const IMPORTERS = { 'main.py': 'import job\n', 'main.mjs': "export { default } from './job.mjs';\n" };

for (const [file, textOf, command] of [
  ['job.sh', shell, ['--', './job.sh']],
  ['job.py', python, ['--', 'python3', 'job.py']],
  ['job.py', python, ['-c', 'cat | python3 -B main.py']],
  ['job.awk', awk, ['--merge', 'concat', '--', 'awk', '-f', 'job.awk']],
  ['job.mjs', javascript, ['--module', 'job.mjs']],
  ['job.mjs', javascript, ['--module', 'main.mjs']],
]) {
  const files = { f: seq(4), [file]: textOf('a', 2), ...IMPORTERS };
  test(`--resume after an edit needs --allow-changed: ${command.join(' ')}`, files, async (t, box) => {
    const run = (...flags) => box.run([...BY_LINE, ...flags, ...command]);
    chmodSync(box.path(file), 0o755);
    await run();
    box.write(file, textOf('b', 4));
    const refused = await run('--resume');
    t.equal(refused.status, 2, 'the status');
    t.match(refused.stderr, /(job\.\w+|the module) has been edited.*--allow-changed/, 'the message');
    await run('--resume', '--allow-changed');
    t.equal(box.read('out.gangsaw-partial'), 'a1\nb2\nb3\n', 'the edit is let through');
    t.notMatch((await run('--resume')).stderr, /edited/, 'and need not be allowed twice');
    box.write(file, textOf('c', 9));
    t.equal((await run('--resume')).status, 2, 'a further edit is refused');
    t.equal((await run('--resume', '--allow-changed')).status, 0, 'the last status');
    t.equal(box.read('out'), 'a1\nb2\nb3\nc4\n', 'the output');
  });
}

test('--resume refuses what bears on the output', { f: seq(9000), job: shell('', 3) }, async (t, box) => {
  const run = (flags, env) => box.run([...BY_LINE, '--resume', ...flags, '--', 'sh', 'job'], { env });
  await run([]);
  for (const flag of ['--output-header', '--ok-exit']) {
    const refusal = { status: 2, stderr: new RegExp(`${flag} differs`) };
    t.match(await run([flag, '1', '--allow-changed']), refusal, flag);
  }
  t.match(await run([], { LC_ALL: 'C' }), { status: 2, stderr: /the locale differs/ }, 'another locale');
  t.equal((await run([], { LC_ALL: 'C.utf8' })).status, 3, 'the same locale, spelt another way');
  await box.sh('touch -r f time; printf 9 | dd of=f bs=1 seek=2000 conv=notrunc; touch -r time f');
  t.match(await run([]), { status: 2, stderr: /f may have changed/ }, 'a write with its time put back');
  await box.sh('cp -p f g; mv g f');
  t.equal((await run([])).status, 3, 'a copy in its place, as the message advises');
});

test(
  '--resume takes a small input whose change time alone has moved',
  { f: seq(9), job: shell('', 3) },
  async (t, box) => {
    const run = () => box.run([...BY_LINE, '--resume', '--', 'sh', 'job']);
    await run();
    await box.sh('chmod --reference=f f; mv f g; mv g f');
    t.equal((await run()).status, 3);
  },
);

test(
  '--resume takes an input after a chmod, or its copy',
  { f: seq(4), job: shell('', 3) },
  async (t, box) => {
    const run = () => box.run([...BY_LINE, '--resume', '--', 'sh', 'job']);
    await run();
    for (const change of ['chmod 600 f; touch job', 'cp -p f g; mv g f']) {
      await box.sh(change);
      t.match(await run(), { status: 3, stderr: /resuming/ }, change);
    }
  },
);

test('a journal of release 0.1.0 learns what it lacked', {}, async (t, box) => {
  restorePartialRun(box, 'plain');
  box.write('go', '');
  const args = ['-o', 'out', '--resume', ...PARTIAL_RUNS.plain.args];
  t.equal(
    (await box.run(['--ok-exit', '7', ...args.toSpliced(4, 0, 'missing')])).status,
    125,
    'a run falls short',
  );
  t.match(
    await box.run(args),
    { status: 2, stderr: /--ok-exit differs/ },
    'the next is bound by its options',
  );
});

const WAITS = 'touch started; until [ -e go ]; do sleep 0.02; done; cat\n';

for (const [name, args] of [
  ['a script', ['f', '--range-size', '1', '-j1', '--', 'sh', 'job']],
  ['a merge script', ['f', '--merge', 'sh job', '--', 'cat']],
  ['a mapper', ['mapreduce', 'f', '--map', 'sh job', '--reduce', 'cat']],
  ['a reducer', ['mapreduce', 'f', '--map', 'cat', '--reduce', 'sh job']],
]) {
  splitTest(
    `${name} that is edited during the run fails the job`,
    { f: seq(4), job: WAITS },
    async (t, box) => {
      const run = box.start(args);
      await until(() => box.read('started') !== undefined);
      await box.sh('echo "tr 1-9 x" >new; mv new job; touch go');
      await run.ended;
      t.equal(run.status, 125, 'the status');
      t.match(run.stderr, /job was edited during the run/, 'the message');
      t.equal(run.stdout, '', 'the output');
    },
  );
}

test('a file that the command writes is no edit', { f: seq(4), log: '', 'o.js': '' }, async (t, box) => {
  const run = await box.run([...BY_LINE, '-c', 'tee -a log o.js; echo >>log']);
  t.equal(run.status, 0, 'the status');
  t.equal(box.read('out'), seq(4), 'the output');
});

test('a later output gets workers that have the edited module', { f: seq(40) }, async (t, box) => {
  const manager = new Manager({ module: box.write('job.mjs', javascript('a', 0)), rangeSize: 9 });
  await manager.submit(box.path('f'), { output: box.path('first') }).summary;
  box.write('job.mjs', javascript('b', 0));
  manager.resize(6);
  await manager.submit(box.path('f'), { output: box.path('second') }).summary;
  await manager.close();
  t.equal(box.read('second'), seq(40).replace(/^(?=\d)/gm, 'b'), 'the second output');
});
