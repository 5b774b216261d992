import { seq, test } from '../support/sandbox.js';

const PAIRS = seq(3000).replace(/(\d)\n/g, (_, digit) => `${'aBc'[digit % 3]}-${digit}\n`);

test('the merge of a sort keeps its options and wrappers', { f: PAIRS }, async (t, box) => {
  // A locale whose order is not the bytes', and which `env -` takes away.
  await box.sh('localedef -i en_US -f UTF-8 ./en_US.UTF-8');
  const env = { LOCPATH: box.dir, LC_ALL: 'en_US.UTF-8' };
  for (const form of [
    '-- sort --field-separator - -k2,2n',
    '-- sort -t - -k2,2n -- -',
    '-- env - sort -k1.3',
    "-c 'sort -n -'",
    "-c 'sort - -t - -k2,2n'",
    "-- sh -c 'sort -r /dev/stdin'",
  ]) {
    const serial = await box.sh(`cat f | ${form.replace(/^-- /, '').replace(/^-c/, 'bash -c')}`, { env });
    const split = await box.sh(`gangsaw -j3 f --events 3 ${form}`, { env });
    t.equal(split.status, 0, `${form}: status`);
    t.ok(split.stdout === serial.stdout, `${form}: the serial run's output`);
    t.equal(split.all('work-done').length, 3, `${form}: works`);
  }
});
