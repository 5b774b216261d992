import { awaitVerdicts, seq, test } from '../support/sandbox.js';

awaitVerdicts();

const FILES = { f: seq(30_000), 'count.pl': '$n++ while <STDIN>; print "$n\\n";' };

test('a long pipeline that cannot be split as a whole is tried once', FILES, async (t, box) => {
  const run = await box.run(['-j2', 'f', '-c', `grep 7 | ${'sed s/a/b/ | '.repeat(12)}perl count.pl`]);
  t.equal(run.stdout, (await box.sh('grep -c 7 f')).stdout, "the serial run's output");
  t.equal(run.all('trial-started').length, 1, 'trials');
  t.ok(run.all('work-done').length > 1, 'grep still runs in works');
});
