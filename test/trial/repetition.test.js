// State that only shows after thousands of records.
import tap from 'tap';
import { awaitVerdicts, seq, test } from '../support/sandbox.js';
import { assertSplit, runLikeSerial, verdictsOf } from './assertions.js';

awaitVerdicts();

const FILES = { f: seq(60_000), small: seq(300) };

function perlScript(box, text) {
  box.write('job.pl', text);
  return ['--', 'perl', 'job.pl'];
}

tap.jobs = 2;

// A job's trial reaches as far as its time allows, which is less on a busy machine. A check has time to spare.
for (const [what, script] of [
  ['a cap on the rows', 'while (<>) { print if $. <= 50_000 }'],
  ['a cap on each class', 'while (<>) { print if ++$seen{$_ % 3} <= 10_000 }'],
  ['a line of progress', 'while (<>) { print; print "done $.\\n" if $. % 30_000 == 0 }'],
])
  test(`the trial sees ${what}`, FILES, async (t, box) => {
    const run = await box.run(['check', 'f', ...perlScript(box, script)], { events: false });
    t.match(run, { status: 1, stdout: /differ/ });
  });

// A kind of record may be more common in the input than in the sample.
test("and a cap that lies a little past the input's length", { f: seq(20_000) }, async (t, box) => {
  const script = perlScript(box, 'while (<>) { print if $. <= 26_000 }');
  t.match(await box.run(['check', 'f', ...script], { events: false }), { status: 1, stdout: /differ/ });
});

for (const [what, script] of [
  ['batches', 'while (<>) { push @all, $_; print splice @all if @all == 4000 } print @all'],
  ['a cache', 'while (<>) { print $cache{$_} //= "<$_" }'],
  ['progress on stderr', 'while (<>) { print; warn "done $.\\n" if $. % 4000 == 0 }'],
])
  test(`a script with ${what} is split`, FILES, async (t, box) => {
    assertSplit(t, await runLikeSerial(t, box, 'f', perlScript(box, script)));
  });

test("a short input's verdict is not taken for a long one", FILES, async (t, box) => {
  const run = await box.run(['small', 'f', '-j2', ...perlScript(box, 'print while <>')]);
  t.same(verdictsOf(run), ['splits', 'splits'], 'each is tried');
});

test(
  'nor for one that reaches a cap which its long run did not',
  { a: seq(3000), b: seq(9000) },
  async (t, box) => {
    const run = await box.run(['a', 'b', '-j2', ...perlScript(box, 'while (<>) { print if $. <= 7000 }')]);
    t.equal(run.stdout, seq(3000) + seq(7000), 'each has its serial output');
  },
);
