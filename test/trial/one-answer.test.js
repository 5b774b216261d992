// One line says where an answer or a report covers less than the user may think.
import tap from 'tap';
import { assertOutput } from '../support/cluster.js';
import { awaitVerdicts, lines, seq, test } from '../support/sandbox.js';
import { assertSplit } from './assertions.js';

awaitVerdicts();

const f = seq(3000);
const FILES = { a: f, b: f, c: f, 't.csv': `n\n${f}`, 'count.pl': '1 while <>; print "$.\\n"' };
const TALLY = ['-c', 'cut -c1 | sort | uniq -c'];
const saying = (run, words) => lines(run.stderr).filter((line) => line.includes(words));

tap.jobs = 2;

for (const command of [
  TALLY,
  ['--', 'wc', '-l'],
  ['--', 'awk', 'END { print NR }'],
  ['--range-size', '4K', '--', 'perl', 'count.pl'],
  ['--merge', 'sum', '--', 'perl', 'count.pl'],
])
  test(`several files under ${command.join(' ')} are told of --as-one`, FILES, async (t, box) => {
    const [one, several] = [await box.run(['a', ...command]), await box.run(['a', 'b', 'c', ...command])];
    t.equal(several.stdout, one.stdout.repeat(3), 'each file has its answer');
    t.equal(saying(several, '--as-one').length, 1, 'one line says so');
    t.same(saying(one, '--as-one'), [], 'and none for one file');
    const followed = await box.run(['--as-one', 'a', 'b', 'c', ...command]);
    await box.sh('cat a b c >all');
    t.equal(followed.stdout, (await box.run(['all', ...command])).stdout, 'following it gives one answer');
    t.same(saying(followed, '--as-one'), [], 'and no such line');
  });

for (const args of [
  ['a', 'b', '--', 'grep', '7'],
  ['a', 'b', '-j', '4', '--', 'perl', '-pe', 's/1/2/'],
  ['a', 'b'],
  ['a', 'b', '--output-dir', 'out', ...TALLY],
  ['a', 'b', '--quiet', ...TALLY],
])
  test(`${args.join(' ')} has nothing to say`, FILES, async (t, box) => {
    t.match(await box.run(args), { status: 0, stderr: /^$/ }, 'its status and stderr');
  });

function runCopier(box, { each = '', atEnd = '', inputs = ['a'] }) {
  box.write('job.pl', `while (<>) { ${each}; print } ${atEnd}`);
  return box.run([...inputs, '-j', '2', '--range-size', '4K', '--', 'perl', 'job.pl']);
}

for (const input of ['a', 't.csv'])
  test(`a report on stderr for each work of ${input} is announced once`, FILES, async (t, box) => {
    const run = await runCopier(box, { atEnd: 'warn "read $. lines in 0.01 s\\n"', inputs: [input, input] });
    assertOutput(t, run, box.read(input).repeat(2), /read \d+ lines/);
    assertSplit(t, run);
    t.equal(saying(run, 'each work will print its own').length, 1, 'one line says so');
  });

for (const [what, parts] of [
  ['a banner', { atEnd: 'warn "tool 1.2, model 7\\n"' }],
  ['a process id', { atEnd: 'warn "done, as process $$\\n"' }],
  ['a warning for each record', { each: 'warn "odd: $_" if $_ % 2' }],
])
  test(`${what} on stderr is no report`, FILES, async (t, box) => {
    const run = await runCopier(box, parts);
    assertSplit(t, run);
    t.same(saying(run, 'gangsaw:'), [], 'there is no notice');
  });
