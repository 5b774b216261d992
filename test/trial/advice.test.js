// A notice offers only what gangsaw has reason to think is right.
import tap from 'tap';
import { assertOutput } from '../support/cluster.js';
import { awaitVerdicts, seq, test } from '../support/sandbox.js';
import { assertOneWork } from './assertions.js';

awaitVerdicts();

const f = seq(3000);
const writing = (file) => `open my $out, ">", ${file}; print $out @all;`;

function runPerl(box, code, { flags = [], args = [] } = {}) {
  box.write('job.pl', code);
  return box.run(['f', '-j', '2', ...flags, '--', 'perl', 'job.pl', ...args]);
}

tap.jobs = 2;

for (const [what, code, args] of [
  ['writes a sorted file', `@all = sort <STDIN>; ${writing('"test.jsonl"')}`],
  ['numbers its lines', 'print "$. $_" while <>'],
  [
    'numbers the lines of a further output',
    `@all = map { ++$n . "\\n" } <STDIN>; ${writing('shift')}`,
    ['{out:n}'],
  ],
  ['counts in the order of a hash', '$n{chop, chop}++ while <>; print "$_ $n{$_}\\n" for keys %n'],
  ['refuses a repeated record', 'while (<>) { die if $seen{$_}++; print }'],
])
  test(`a script that ${what} is not told to split`, { f }, async (t, box) => {
    const run = await runPerl(box, code, { args });
    assertOneWork(t, run);
    t.notMatch(run.stderr, /--split|-j N|--merge concat/, 'the notice');
    const checked = await box.run(['check', 'f', '--', 'perl', 'job.pl', ...(args ?? [])], { events: false });
    t.notMatch(checked.stdout, /--split|-j N|--merge concat/, "check's explanation");
  });

test('a script that opens its input, and has no verdict, is told of {in}', { f }, async (t, box) => {
  const code = 'while (<>) { print STDERR if $_ == 2 }';
  box.write(
    'job.pl',
    `use Socket; socket S, AF_UNIX, SOCK_STREAM, 0; ${code} connect S, pack_sockaddr_un("s")`,
  );
  const run = (...args) => box.run(['f', '-j', '2', ...args]);
  assertOneWork(t, await run('--', 'perl', 'job.pl', 'f'), /give --split, and \{in\} in place/);
  const followed = await run('--split', '--', 'perl', 'job.pl', '{in}');
  assertOutput(t, followed, '', /^2\n$/);
  t.ok(followed.all('work-done').length > 1, 'following that splits it');
});

test('nothing is offered for a database', { f }, async (t, box) => {
  await box.sh('sqlite3 db "create table t (n)"');
  const run = await box.run(['f', '-j', '2', '--', 'sqlite3', 'db', '.import /dev/stdin t']);
  assertOneWork(t, run, /changes db in place\n$/);
});

test('an answer to each batch is offered only to a command that prints one', { f }, async (t, box) => {
  const flags = ['--batch', '1000'];
  assertOneWork(t, await runPerl(box, '1 while <>; print "$.\\n"', { flags }), /give --merge concat\n$/);
  const writer = await runPerl(box, `@all = sort <>; ${writing('"test"')}`, { flags });
  t.notMatch(writer.stderr, '--merge concat', 'and not to one whose batches would write over each other');
});
