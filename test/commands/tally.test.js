import { ROOT, test } from '../support/sandbox.js';

const TALLY = `'${process.execPath}' '${ROOT}/dist/workers/tally.cjs'`;

test('the tally prints its table when that is full, and loses no line', {}, async (t, box) => {
  await box.sh('(seq 600000; seq 5; seq 599996 600000) >f');
  const printed = await box.sh(`${TALLY} count <f | awk '{lines++; sum += $1} END {print lines, sum}'`);
  t.equal(printed.stdout, '600005 600010\n', 'only the lines since the last flush are added up');
});

test('the tally takes any bytes, and lines of any length', {}, async (t, box) => {
  const long = 'x'.repeat(200_000);
  box.write('f', `${long}\na\0b\n\n${long}\na\0\na\0b\n\nlast`);
  const { stdout } = await box.sh(`${TALLY} count <f`);
  t.ok(
    stdout === `2\t${long}\n2\ta\0b\n2\t\n1\ta\0\n1\tlast\n`,
    'each line once, in the order of first copies',
  );
});

test('the tally passes on a line that it will not hold, in its place', {}, async (t, box) => {
  const long = 'x'.repeat(700_000);
  box.write('f', `a\na\n${long}\nb\nb\n${long}`);
  const { stdout } = await box.sh(`${TALLY} count <f`);
  t.ok(stdout === `2\ta\n1\t${long}\n2\tb\n1\t${long}\n`, 'the lines in their order');
});
