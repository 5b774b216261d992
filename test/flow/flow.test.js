import { runFlow } from 'gangsaw';
import '../support/library.js';
import { lines, seq, test } from '../support/sandbox.js';

const exec = (id, command, settings = {}) => `${id}:exec:${JSON.stringify({ command, ...settings })}\n`;
/** Ends only if the others are running too. */
const meets = (id, other, after) =>
  exec(id, `touch ${id}.up; until [ -e ${other}.up ]; do sleep 0.01; done; echo ${id}`, {
    after,
    timeout: 20,
  });
const DIAMOND =
  meets('a', 'b', ['c', 'd', 'e']) +
  meets('b', 'a', ['c', 'd', 'e']) +
  exec('c', ['echo', 'c'], { after: ['d', 'e.complete'] }) +
  meets('d', 'e') +
  meets('e', 'd', ['start']);

test(
  'waves run in order, and each wave side by side',
  { flow: `\uFEFF# a comment\r\n\r\n${DIAMOND.replaceAll('}\n', '}\r\n')}` },
  async (t, box) => {
    t.equal((await box.run(['flow', 'flow', '--dry-run'])).stdout, 'wave 1: d e\nwave 2: c\nwave 3: a b\n');
    t.match(
      (await box.run(['flow', 'flow', '--graph'])).stdout,
      /^flowchart LR\n[^]*\n {2}d --> c\n {2}e --> c\n/,
    );
    t.same(box.list(), ['flow']);
    t.match(await box.run(['flow', 'flow']), { stdout: /^(d\ne|e\nd)\nc\n(a\nb|b\na)\n$/, status: 0 });
  },
);

test(
  'a mid-run message starts its waiter before its poster ends',
  {
    'sub/poster.mjs': `import { setTimeout } from 'node:timers/promises';
    export default async ({ word }, messages) => {
      console.log(word, messages.isPosted('m.ready'), messages.isPosted('c.loaded'));
      messages.post('ready');
      while (!messages.isPosted('last')) await setTimeout(10);
    };`,
    'sub/flow': `${exec('c', 'echo loaded >&3; until grep -qx m "$GANGSAW_MESSAGES"; do sleep 0.01; done')}m:./poster.mjs:{"after":"c.loaded","word":"hello"}\n${exec('last', 'true', { after: ['m.ready'] })}`,
  },
  async (t, box) => {
    const run = await box.run(['flow', 'sub/flow']);
    t.equal(run.stdout, 'hello false true\n', 'the output');
    t.equal(run.status, 0, 'the exit status');
    t.same(
      run.all('job-ended').map(({ id }) => id),
      ['last', 'm', 'c'],
      'the order in which the jobs ended',
    );
  },
);

test(
  'every class runs on one manager, which -j bounds',
  {
    f: seq(30),
    flow: `threes:split:{"path":"f","command":["grep","3"],"output":"threes"}
    none:split:{"path":"f","command":"cat | grep x"}
    nap:sleep:{"seconds":0.05}
    ${exec('copy', 'cat threes', { after: ['threes', 'none'], output: 'copy' })}
    tally:mapreduce:{"after":["copy","nap"],"input":["copy","threes"],"module":"word-count"}`,
  },
  async (t, box) => {
    const run = await box.run(['flow', 'flow', '-j2']);
    t.equal(run.stdout, '13\t2\n23\t2\n3\t2\n30\t2\n', 'the output');
    t.equal(run.status, 0, 'the exit status');
    t.same(new Set(run.all('work-started').map(({ slot }) => slot)), new Set([0, 1]));
  },
);

test(
  'a failed job skips its dependants and nothing else',
  {
    flow:
      exec('bad', 'echo >>tries; exit 3') +
      exec('child', 'echo child', { after: ['bad'] }) +
      exec('grandchild', 'echo no', { after: ['child.x', 'other'] }) +
      exec('other', 'mkdir m 2>/dev/null && exit 1; echo other', { retries: 1 }) +
      'slow:sleep:{"seconds":99,"timeout":"50ms"}\n' +
      exec('vain', 'echo no', { after: ['other.never'] }),
  },
  async (t, box) => {
    const run = await box.run(['flow', 'flow']);
    t.equal(run.stdout, 'other\n', 'the output');
    t.ok([3, 124, 125].includes(run.status), "the status is one of the failures'");
    t.equal(box.read('tries'), '\n', 'the record of tries');
    for (const said of [
      /skipping child, grandchild, because bad failed/,
      /slow: timed out after 50ms/,
      /vain: it waits for other.never, and other has ended without posting that/,
    ])
      t.match(run.stderr, said);
  },
);

test('--resume skips finished jobs whose line and predecessors are unchanged', {}, async (t, box) => {
  const flow = (first) =>
    exec('a', `echo ${first}; echo half >&3`) +
    exec('b', 'echo b', { after: ['a.half'] }) +
    exec('c', 'echo c') +
    exec('d', '[ -e go ] && echo d', { after: ['a.half', 'b', 'c'] });
  const run = async (first, ...flags) =>
    lines((await box.run(['flow', box.write('flow', flow(first)), ...flags])).stdout)
      .sort()
      .join('');
  t.equal(await run('a'), 'abc');
  box.write('go', '');
  t.equal(await run('a', '--resume'), 'd');
  t.equal(await run('a', '--resume'), '');
  t.equal(await run('A', '--resume'), 'Abd');
  t.equal(await run('A'), 'Abcd');
});

test('a flow that is wrong is refused, with its line, before anything runs', {}, async (t, box) => {
  for (const [text, why] of [
    [
      exec('a', 'x', { after: ['b'] }) + exec('b', 'x', { after: ['a.half'] }),
      'a cycle: a waits for b waits for a',
    ],
    [exec('a', 'x', { after: ['nobody'] }), 'no job has the id nobody'],
    ['a:exce:{}', 'unknown class "exce"'],
    [exec('first', 'x'), 'already used on line 1'],
    ['a:exec:{"command":', 'broken JSON'],
    ['a:exec:{}', '"command" is missing'],
    ['a:sleep:{"seconds":1,"afer":[]}', 'unknown key "afer"'],
    ['a:split:{"path":"f","rangeSize":"big"}', 'not a size'],
    ['just words', 'not of the form id:class'],
  ]) {
    t.match(await box.run(['flow', box.write('flow', exec('first', 'touch ran') + text)]), {
      status: 2,
      stderr: new RegExp(`^gangsaw: \\S+ line 2: .*${why}.*\n$`),
    });
  }
  t.same(box.list(), ['flow']);
});

test(
  'runFlow runs a chain of 10,000 jobs',
  {
    chain:
      seq(10_000).replace(
        /(\d+)\n/g,
        (_, n) => `j${n}:sleep:{"seconds":0,"after":["${n > 1 ? `j${n - 1}` : 'start'}"]}\n`,
      ) + exec('end', 'echo end', { after: ['j10000'] }),
  },
  async (t, box) => {
    const statuses = ({ jobs }) => [...new Set(Object.values(jobs).map(({ status }) => status))];
    const result = await runFlow(box.path('chain'));
    t.same(statuses(result), ['done'], "the jobs' statuses");
    t.equal(result.text, 'end\n', 'the output');
    t.equal(result.exitStatus, 0, 'the exit status');
    t.same(statuses(await runFlow(box.path('chain'), { resume: true })), ['unchanged']);
  },
);

test(
  'jobs that print neither wait for each other nor mix',
  {
    f: seq(3),
    flow: `slow:split:{"path":"f","split":true,"command":"read x; echo $x; [ $x = 1 ] || until [ -e go ]; do sleep 0.01; done"}
    fast:mapreduce:{"path":"f","map":"tr 123 abc","reduce":"cat"}
    ${exec('next', 'touch go', { after: 'fast' })}`,
  },
  async (t, box) => {
    t.equal((await box.run(['flow', 'flow'])).stdout, `a\nb\nc\n${seq(3)}`);
  },
);

test(
  '--resume runs a finished job again if one before it does, or if its output has gone',
  {
    flow:
      exec('a', 'echo half >&3; until [ -e b.up ]; do sleep 0.01; done; [ -e go ]') +
      exec('b', 'echo b; touch b.up', { after: 'a.half' }) +
      exec('c', 'echo c', { output: 'c.out' }),
  },
  async (t, box) => {
    t.match(await box.run(['flow', 'flow']), { stdout: /^b\n$/, status: 1 });
    await box.sh('touch go; rm c.out');
    t.equal((await box.run(['flow', 'flow', '--resume'])).stdout, 'b\n', 'the output');
    t.equal(box.read('c.out'), 'c\n', 'the file c.out');
  },
);

test(
  "a command finds a job's end under both its names",
  { flow: exec('c', 'echo loaded >&3') + exec('d', 'cat "$GANGSAW_MESSAGES"', { after: 'c' }) },
  async (t, box) => {
    t.equal((await box.run(['flow', 'flow'])).stdout, 'start\nc.loaded\nc\nc.complete\n', 'the messages');
  },
);
