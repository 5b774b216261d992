import { awaitVerdicts, seq, test } from '../support/sandbox.js';

awaitVerdicts();

test(
  'known commands print what they print serially',
  { f: seq(9), g: seq(3000).replace(/(\d)\n/g, ' k$1\n'), 'p.json': '\n{\n  "a": [\n1,\n2\n]\n}\n' },
  async (t, box) => {
    for (const [file, form, works] of [
      ['f', '-- wc -l', 3],
      ['f', '-- grep -n 8', 3],
      ['f', '-- sort -r', 3],
      ['f', '-- tac', 1],
      ['f', '-- sed 1d', 3],
      ['f', "-c 'grep 5 | wc -l'", 3],
      ['f', "-c 'sort | uniq -c'", 3],
      ['f', '-- timeout --kill-after=5 60 wc -l', 3],
      ['f', '-- nice -19 sort -r', 3],
      ['f', '-- taskset -c 0 sort -r', 3],
      ['g', '-- wc', 3],
      ['g', '-- wc -lc', 3],
      ['g', '-- grep -c nothing', 3],
      ['g', '-- sort -s -k2,2', 3],
      ['g', '-- env LC_ALL=C sort -u -k2,2 -', 3],
      ['g', "-- sh -c 'cut -c2- | sort -n'", 3],
      ['p.json', '-- jq -c .a', 1],
    ]) {
      const serial = await box.sh(`cat ${file} | ${form.replace(/^-- /, '').replace(/^-c/, 'bash -c')}`);
      const split = await box.sh(`gangsaw -j3 ${file} --events 3 ${form}`);
      t.equal(split.stdout, serial.stdout, `${form}: stdout`);
      t.equal(split.status, serial.status, `${form}: status`);
      t.equal(split.all('work-done').length, works, `${form}: works`);
      const notice = works === 1 ? /^gangsaw: \S+ not split, so running as one work: [^\n]+\n$/ : /^$/;
      t.match(split.stderr, notice, `${form}: stderr`);
    }
  },
);

test('--merge', { f: seq(9), 't.csv': `n\n${seq(9)}` }, async (t, box) => {
  const merged = (merge, ...command) => box.run(['-j3', 'f', '--split', '--merge', merge, '--', ...command]);
  t.equal((await merged('concat', 'wc', '-l')).stdout, '3\n3\n3\n', 'overrides the table');
  t.equal(
    (await merged('sum', 'awk', '{s+=$1} END {print "rows", NR, s/10, -s}')).stdout,
    'rows 9 4.5 -45\n',
    'sum adds each column',
  );
  t.equal((await merged('sort -rn | head -2', 'tail', '-1')).stdout, '9\n6\n', 'a script merges');
  t.equal(
    (await box.run(['t.csv', '--merge', 'sum', '--', 'awk', 'END {print NR}'])).stdout,
    '10\n',
    'a header is counted once',
  );
  t.match(
    await merged('sum', 'awk', 'END {print "x" $0, 1}'),
    {
      status: 125,
      stdout: /^$/,
      stderr: /cannot sum/,
    },
    'a sum of outputs whose text differs fails',
  );
  t.match(
    await merged('cat; exit 4', 'cat'),
    {
      status: 4,
      stdout: /^$/,
      stderr: /the merge command exited with status 4/,
    },
    'a failed merge fails the job',
  );
  t.match(
    await merged('cat', 'sh', '-c', 'cat; [ $GANGSAW_START = 0 ]'),
    { status: 1, stdout: /^$/ },
    'a merge of part of the input is never shown',
  );
});

test('seqkit guesses its alphabet once', { 'f.fa': '>a\nACGU\n>b\nAACC\n' }, async (t, box) => {
  const run = await box.sh('gangsaw -j2 f.fa -- seqkit seq -p');
  t.equal(run.stdout, '>a\nUGCA\n>b\nUUGG\n', 'both records are complemented as RNA');
});
