import { chmodSync, lstatSync, readFileSync, statSync, symlinkSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { Manager } from 'gangsaw';
import '../support/library.js';
import { lines, seq, splitTest as test, testWorker, until } from '../support/sandbox.js';

/** Copies lines and notes each in `seen`. At the line `stop`, it does `action` until the file `go` exists. */
const copier = (stop, action = 'sleep 99') => [
  '--',
  'sh',
  '-c',
  `while read x; do [ $x != ${stop} ] || [ -e go ] || ${action}; echo $x >>seen; echo $x; done`,
];
const journalled = (box, end) =>
  until(() => box.read('out.gangsaw-journal')?.includes(`"end":${end}`), 'the journal');

test(
  '-o replaces its file only when complete, keeps its mode, and follows a link',
  { f: seq(9), old: 'old\n' },
  async (t, box) => {
    symlinkSync('f', box.path('link'));
    chmodSync(box.path('f'), 0o640);
    t.equal((await box.run(['f', '-o', 'link', '--', 'tr', '1', 'x'])).status, 0, 'the status');
    t.equal(box.read('f'), seq(9).replace('1', 'x'), "the link's target is replaced");
    t.ok(lstatSync(box.path('link')).isSymbolicLink(), 'the link stays a link');
    t.equal(statSync(box.path('f')).mode & 0o777, 0o640, 'the mode');

    t.equal((await box.run(['f', '-o', 'old', '--', 'false'])).status, 1, 'the status of a failed run');
    const stdin = '{"path":"f","id":1}\n{"cancel":1}\n';
    t.equal(
      (await box.run(['-o', 'old', '--', 'cat'], { stdin })).status,
      0,
      'the status of a cancelled run',
    );
    t.equal(box.read('old'), 'old\n', 'neither run replaces the file');
    t.same(box.list(), ['f', 'link', 'old'], 'neither run leaves a side file');

    const direct = await box.sh(
      'mkfifo p; gangsaw old -o p -- cat & cat p; wait; [ -p p ] && gangsaw old -o /dev/stdout -- cat',
    );
    t.equal(direct.stdout, 'old\nold\n', 'a FIFO and /dev/stdout are written to, and not replaced');

    const lost = await box.run(['f', '-o', 'no/such', '--', 'cat']);
    t.equal(lost.status, 125, 'the status for a missing directory');
    t.equal(lost.stderr, 'gangsaw: cannot write no/such: no such file or directory\n', 'its message');
  },
);

test('two runs cannot share one output', { f: seq(9) }, async (t, box) => {
  const first = box.start(['f', '-o', 'out', ...copier(1, 'until [ -e go ]; do sleep 0.02; done')]);
  await until(() => first.running.length > 0);
  const second = await box.run(['f', '-o', './out', '--', 'cat']);
  t.equal(second.status, 125, "the second run's status");
  t.match(second.stderr, /another run is writing it/, "the second run's message");
  box.write('go', '');
  t.equal((await first.ended).status, 0, "the first run's status");
  t.equal(box.read('out'), seq(9), 'the output');
});

for (const [name, files, flags, expected] of [
  ['a file', { a: seq(40) }, [], seq(40)],
  ['gzip', { a: gzipSync(seq(40)) }, [], seq(40)],
  ['several inputs', { a: seq(3), b: gzipSync(seq(17, 4)), c: seq(20, 21) }, [], seq(40)],
  ['a merge', { a: seq(40) }, ['--merge', 'tac'], `${lines(seq(40)).reverse().join('\n')}\n`],
  ['a header', { a: seq(40) }, ['--header', '1'], seq(40)],
]) {
  test(`after SIGKILL, --resume runs nothing again that was committed: ${name}`, files, async (t, box) => {
    const args = [...Object.keys(files), '-o', 'out', ...flags];
    const run = box.start(['-j3', '--range-size', '1', ...args, ...copier(9)]);
    await journalled(box, Object.keys(files).length > 1 ? 60 : 111);
    // An earlier line may end after the last one.
    await until(() => run.running.length === 1, 'all other works to end');
    await journalled(box, run.all('work-done').at(-1).end);
    run.child.kill('SIGKILL');
    await run.ended;
    t.equal(box.read('out'), undefined, 'the killed run has made no output');
    box.write('go', '');
    box.write('seen', '');
    t.equal((await box.run(['-j5', '--resume', ...args, ...copier(9)])).status, 0, 'the status');
    t.equal(box.read('out'), expected, 'the output');
    const redone = lines(box.read('seen')).filter((line) => line !== '1' || name !== 'a header');
    t.same(redone, ['9'], 'only the unfinished line is run');
    const sideFiles = box.list().filter((file) => file.startsWith('out.'));
    t.same(sideFiles, [], 'the side files are gone');
  });
}

test(
  '--resume after a failed range, with the jobs behind it kept',
  { a: seq(9), b: seq(9, 10) },
  async (t, box) => {
    const args = ['-j1', '--range-size', '1', 'a', 'b', '-o', 'out', '--resume', ...copier(5, 'exit 3')];
    t.equal((await box.run(args)).status, 3, 'the first status');
    box.write('go', '');
    t.equal((await box.run(args)).status, 0, 'the second status');
    t.equal(box.read('out'), seq(18), 'the output');
    t.equal(lines(box.read('seen')).length, 18, 'no line is run twice');
  },
);

test('the counts of a resumed run are whole', { a: seq(9) }, async (t, box) => {
  t.equal((await box.run(['a', 'b', 'a', '-o', 'out'])).status, 125, 'the status while an input is missing');
  box.write('b', 'one two\n');
  await box.run(['a', 'b', 'a', '-o', 'out', '--resume']);
  t.same(
    lines(box.read('out')).map((line) => JSON.parse(line).words),
    [9, 2, 9],
    'the words of each input',
  );
});

test('--resume after a full disk', { f: seq(300_000) }, async (t, box) => {
  const full = await box.sh('ulimit -f 1000; gangsaw f --range-size 100k -o out -- cat');
  t.equal(full.status, 125, 'the first status');
  t.match(full.stderr, /^gangsaw: cannot write out: file too large\n$/m, 'the message');
  const run = await box.run(['f', '-o', 'out', '--resume', '--', 'cat']);
  t.equal(run.status, 0, 'the second status');
  t.ok(box.read('out') === box.read('f'), 'the output');
  t.notOk(
    run.all('work-started').some(({ start }) => start === 0),
    'the first work is not run again',
  );
});

test('rejects are journalled with the output', { f: seq(20) }, async (t, box) => {
  const args = [
    '-j2',
    '--range-size',
    '1',
    'f',
    '-o',
    'out',
    '--rejects',
    'r',
    '--resume',
    '--',
    'sh',
    '-c',
    'read x; case $x in 3|15) exit 1;; 9) [ -e go ] || sleep 99;; esac; echo $x',
  ];
  const run = box.start(args);
  await journalled(box, 51);
  run.child.kill('SIGKILL');
  await run.ended;
  box.write('go', '');
  const resumed = await box.run(args);
  t.equal(resumed.status, 123, 'the status');
  t.equal(box.read('r'), '3\n15\n', 'the bad records');
  t.equal(box.read('out'), seq(20).replace(/^(3|15)\n/gm, ''), 'the output');
  t.equal(resumed.all('work-started').length, 1, 'only the unfinished work is run');
});

test(
  '--resume refuses a change, says which, and keeps the partial run',
  { f: seq(9), g: seq(9) },
  async (t, box) => {
    const command = copier(5, 'exit 3');
    await box.run(['-j1', '--range-size', '1', 'f', '-o', 'out', ...command]);
    const refused = async (args, why) => {
      const run = await box.run(['-o', 'out', '--resume', ...args]);
      t.equal(run.status, 2, `${why}: the status`);
      t.match(run.stderr, new RegExp(`^gangsaw: cannot resume out: ${why}[^\n]*\n$`), `${why}: the message`);
      t.equal(box.read('out.gangsaw-partial'), seq(4), `${why}: the partial output is kept`);
      t.equal(box.read('out'), undefined, `${why}: no output is made`);
    };
    await refused(['f', '--', 'cat'], 'the command differs');
    await refused(['f', '--header', '1', ...command], '--header differs');
    await refused(['g', ...command], 'the input differs');
    await refused(command, 'the input .*f was part of it');
    const journal = box.read('out.gangsaw-journal');
    for (const [other, why] of [
      [journal.replace('journal 2', 'journal 3'), 'its journal has version 3'],
      ['something else\n', 'its journal was not written by gangsaw'],
    ]) {
      box.write('out.gangsaw-journal', other);
      await refused(['f', ...command], why);
    }
    box.write('out.gangsaw-journal', journal);
    box.write('out.gangsaw-partial', seq(4, 2));
    t.match(
      (await box.run(['f', '-o', 'out', '--resume', ...command])).stderr,
      /not the one that the journal describes/,
      'another partial output is refused',
    );
    box.write('out.gangsaw-partial', seq(4));
    await box.sh('tr 1 0 <f >new; touch -r f new; mv new f');
    await refused(['f', ...command], 'the input .*f has changed');
    t.match(
      await box.run(['f', '-o', 'out', '--', 'cat']),
      { status: 0, stderr: /starting over/ },
      'a run with no --resume',
    );
    t.equal(box.read('out'), box.read('f'), 'its output');
  },
);

test('a journal that is cut or damaged gives the right output', { f: seq(8) }, async (t, box) => {
  const worker = [
    'sh',
    '-c',
    `while read x; do [ $x = 1 ] || until [ -e ${box.dir}/go -o -e ${box.dir}/go$((x % 3)) ]; do sleep 0.02; done; echo $x; done`,
  ];
  const run = box.start(['-j8', '--range-size', '1', 'f', '-o', 'out', '--', ...worker]);
  // Works 4 and 7 are held; then 2 is written, and 5 and 8 are held too.
  for (const [file, end] of [
    ['go1', 14],
    ['go2', 16],
  ]) {
    box.write(file, '');
    await journalled(box, end);
  }
  run.child.kill('SIGKILL');
  await run.ended;
  box.write('go', '');
  const [journal, partial, held] = ['journal', 'partial', 'held'].map((name) =>
    readFileSync(box.path(`out.gangsaw-${name}`)),
  );
  const isNearLineEnd = (cut) => journal.subarray(Math.max(0, cut - 2), cut + 2).includes('\n');
  const cuts = [...Array(journal.length + 1).keys()].filter((cut) => cut % 7 === 0 || isNearLineEnd(cut));
  const states = cuts.map((cut) => ({
    journal: journal.subarray(0, cut),
    partial,
    held: held.subarray(0, cut % 5 ? 2 : undefined),
  }));
  states.push(
    { journal, partial, held: Buffer.alloc(held.length, 'x') },
    { journal: Buffer.from(journal.toString().replace('"end":8', '"end":9')), partial, held },
  );
  const manager = new Manager({ command: worker, resume: true, workers: 2 });
  const outputs = new Set();
  for (const [index, state] of states.entries()) {
    for (const [name, content] of Object.entries(state)) box.write(`${index}.gangsaw-${name}`, content);
    const { error } = await manager.submit(box.path('f'), { output: box.path(`${index}`) }).summary;
    outputs.add(error ?? box.read(`${index}`));
  }
  await manager.close();
  t.same([...outputs], [seq(8)], 'every state gives the same output');
  t.ok(states.length > 80, 'the journal was cut in many places');
});

test('on a terminal, a partial run is asked about', { f: seq(9) }, async (t, box) => {
  const args = ['-j1', '--range-size', '1', 'f', '-o', 'out', ...copier(5, 'exit 3')];
  for (const [answer, ranAgain] of [
    ['y', 5],
    ['n', 9],
  ]) {
    await box.sh('rm -f go');
    await box.run(args);
    box.write('go', '');
    box.write('seen', '');
    const run = await box
      .spawn('python3', [
        testWorker('terminal.py'),
        '80',
        JSON.stringify([['Resume it? [Y/n]', `${answer}\n`]]),
        'gangsaw',
        ...args,
      ])
      .finish();
    t.equal(run.status, 0, `the status after ${answer}`);
    t.equal(box.read('out'), seq(9), `the output after ${answer}`);
    t.equal(lines(box.read('seen')).length, ranAgain, `the lines run after ${answer}`);
  }
});
