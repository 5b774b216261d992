import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT, seq, splitTest, test, testWorker } from '../support/sandbox.js';

const onTerminal = (box, columns, steps, args, env) =>
  box
    .spawn('python3', [testWorker('terminal.py'), `${columns}`, JSON.stringify(steps), ...args], { env })
    .finish();
const SLOW = ['--', 'sh', '-c', 'while read x; do sleep 0.03; done'];

test('each command has help with examples, and a mistyped flag gets a suggestion', {}, async (t, box) => {
  for (const command of [
    '',
    'check',
    'watch',
    'ps',
    'mapreduce',
    'flow',
    'agent',
    'cluster',
    'ocr',
    'report',
  ]) {
    t.match(await box.sh(`gangsaw ${command} --help`), {
      status: 0,
      stdout: new RegExp(`^Usage: gangsaw ${command}.*\n\nExamples:\n[^]*gangsaw ${command}`),
    });
  }
  const [, firstGroup] = /\n\n(\S.*:\n {2}-[^]*?)\n\n/.exec((await box.sh('gangsaw --help')).stdout);
  t.match(firstGroup, /^Most used:\n {2}-c, /, 'the options that most people need come first');
  t.equal(firstGroup.match(/^ {2}-/gm).length, 10, 'and are ten');
  t.match(await box.sh('gangsaw --retrys 3'), {
    status: 2,
    stderr: /^gangsaw: unknown option '--retrys' \(Did you mean --retries\?\)/,
  });
  t.match(await box.sh('gangsaw --timeout soon'), { status: 2, stderr: /not a duration/ });
  t.match(await box.sh('touch f; gangsaw f grep x'), { status: 2, stderr: /put -- in front/ });
  t.equal(
    (await box.sh('gangsaw --version')).stdout,
    `${JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8')).version}\n`,
    '--version',
  );
});

splitTest('the progress line fits the terminal, and -q hides it', { f: seq(100) }, async (t, box) => {
  for (const [columns, pattern] of [
    [80, /^\[[#.]+\] \d+% of 292 B {2}\d+ B\/s {2}\d+s left {2}4 workers$/],
    [40, /\d+%.* \d+s left/],
  ]) {
    const drawn = (await onTerminal(box, columns, [], ['gangsaw', 'f', ...SLOW])).stdout
      .split('\r\x1b[K')
      .slice(1);
    t.match(drawn.pop(), /292 B in \d/, `the closing line, in ${columns} columns`);
    t.match(drawn.at(-1), pattern, `the last progress line, in ${columns} columns`);
    t.ok(
      drawn.every((line) => line.length < columns),
      `every line fits ${columns} columns`,
    );
  }
  t.equal((await onTerminal(box, 80, [], ['gangsaw', '-q', 'f', ...SLOW])).stdout, '', '-q shows nothing');
});

test('NO_COLOR is heeded', {}, async (t, box) => {
  t.match(
    (await onTerminal(box, 80, [], ['gangsaw', 'gone', '--', 'cat'], { NO_COLOR: '' })).stdout,
    '\x1b[31m',
    'an error is red',
  );
  t.notMatch(
    (await onTerminal(box, 80, [], ['gangsaw', 'gone', '--', 'cat'], { NO_COLOR: '1' })).stdout,
    '\x1b[',
    'NO_COLOR leaves no escape sequence',
  );
});

test('on a terminal it prompts, and Ctrl-C ends it', { f: seq(9) }, async (t, box) => {
  t.match(
    await onTerminal(
      box,
      80,
      [
        ['gangsaw> ', '2\n'],
        ['gangsaw> ', 'f\n'],
        ['"lines":9', '\x04'],
      ],
      ['gangsaw'],
    ),
    { status: 0, stdout: /"works":2/ },
  );
  t.equal(
    (await onTerminal(box, 80, [['up', '\x03']], ['gangsaw', 'f', '--split', '-c', 'echo up >&2; sleep 99']))
      .status,
    256 - 2,
    'Ctrl-C ends it by SIGINT',
  );
});
