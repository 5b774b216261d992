import t from 'tap';
import { knowCommand } from '../dist/lib/src/commands/knowledge.js';
import { lines, seq, test } from './support/sandbox.js';

const verdict = async (script) => {
  const { whole, merge } = await knowCommand(['sh', '-c', script]);
  return whole === undefined ? (merge?.kind ?? 'split') : 'whole';
};

const VERDICTS = {
  split: String.raw`
    grep -iv -e a -e -n
    env LC_ALL=C /usr/bin/grep --color=never "$PATTERN"
    cut -d, -f2 | tr a-z A-Z | rev
    tr -d '\n'
    tr -s ' '
    sed -E 's/a;1d/\/b/g; /^#/d'
    sed -n '/x/{s|a|b|;p}'
    awk -F, '$3 > 5 {print $1, "NR END"}'
    awk 'BEGIN{FS=OFS=","} {$2=$2/2; t=$1; for (i=1;i<=NF;i++) t=t $i; print t}'
    awk '{n=split($0,a,":"); print a[n]}'
    awk '/a\/b/ {sub(/x/, y); for (i=0;i<9;i++) s+=i; print}'
    jq -c --arg a b 'select(.input == $a)'
    python3 tally.py -n
    grep x || true
    seqkit seq -rp
    xargs -n1 curl
    awk '{print $1, $2}' OFS=,
    while read x; do echo $x | wc -c; done
    ls | wc -l >>log; id=$(date | md5sum); cat`,
  sum: `
    wc
    grep -vc x
    set -e; cut -f1 | grep x | wc -l`,
  sorted: `
    sort -t, -k2,2n -u
    cut -f1 | LC_ALL=C sort -r`,
  whole: String.raw`
    head -2
    nice -n 5 tail -n +2
    cat -n
    cat -s
    grep -in x
    grep -m1 x
    grep -3 x
    grep -q x
    grep x other
    sha256sum
    wc -L
    sort -R
    sort -o out
    jq -s add
    jq '[inputs]'
    sed 1d
    sed '$d'
    sed -n '/a/,/b/p'
    sed 'N;s/\n/ /'
    sed "$PROGRAM"
    awk '!seen[$0]++'
    awk '{s+=$1; print s}'
    awk '{print last; last=$0}'
    awk '/^>/ {name=$0} {print name}'
    awk '{if ($1) n=$1; print n}'
    awk '/a/,/b/'
    awk 'BEGIN{print "title"} 1'
    awk '{print > $1}'
    awk '{FS=","; print $1}'
    awk -f program.awk
    tr -s ' ' '\n'
    tr -d '\n' | grep x
    mlr --csv sort -f a
    mlr --csv put '$n = NR'
    sort | uniq -c
    wc -l | tr -d ' '
    wc -l; echo done
    { head -1; } | cat
    n=$(wc -l); echo $n
    bash -c 'sort' | cat
    tee copy
    grep x && echo found
    time sort -R
    seqkit stats
    xargs
    awk "{print $COLUMN}"
    awk '{$2=1; OFS="-"; print}'
    awk '/x/ {match($0, /y/)} {print RSTART}'
    mlr --csv put '$c = splitax($b, " ")'
    python3 job.py >out`,
};

for (const [expected, scripts] of Object.entries(VERDICTS)) {
  t.test(`forms that are ${expected}`, async (t) => {
    for (const script of lines(scripts)) t.equal(await verdict(script.trim()), expected, script.trim());
  });
}

test(
  'known commands print what they print serially',
  { f: seq(9), g: seq(3000).replace(/(\d)\n/g, ' k$1\n'), 'p.json': '\n{\n  "a": [\n1,\n2\n]\n}\n' },
  async (t, box) => {
    for (const [file, form, works] of [
      ['f', '-- wc -l', 3],
      ['f', '-- grep -n 8', 1],
      ['f', '-- sort -r', 3],
      ['f', '-- head -2', 1],
      ['f', '-- sed 1d', 1],
      ['f', "-c 'grep 5 | wc -l'", 3],
      ['f', "-c 'sort | uniq -c'", 1],
      ['g', '-- wc', 3],
      ['g', '-- wc -lc', 3],
      ['g', '-- grep -c nothing', 3],
      ['g', '-- sort -s -k2,2', 3],
      ['g', '-- env LC_ALL=C sort -u -k2,2 -', 3],
      ['g', "-- sh -c 'cut -c2- | sort -n'", 3],
      ['p.json', '-- jq -c .a', 1],
    ]) {
      const [serial, split] = [
        await box.sh(`cat ${file} | ${form.replace(/^-- /, '').replace(/^-c/, 'bash -c')}`),
        await box.sh(`gangsaw -j3 ${file} --events 3 ${form}`),
      ];
      t.same(
        [split.stdout, split.status, split.all('work-done').length],
        [serial.stdout, serial.status, works],
        form,
      );
      t.match(split.stderr, works === 1 ? /^gangsaw: \S+ running as one work: [^\n]+\n$/ : /^$/);
    }
  },
);

test('--merge', { f: seq(9), 't.csv': `n\n${seq(9)}` }, async (t, box) => {
  const merged = (merge, ...command) => box.run(['-j3', 'f', '--merge', merge, '--', ...command]);
  t.equal((await merged('concat', 'wc', '-l')).stdout, '3\n3\n3\n', 'overrides the table');
  t.equal(
    (await merged('sum', 'awk', '{s+=$1} END {print "rows", NR, s/10, -s}')).stdout,
    'rows 9 4.5 -45\n',
  );
  t.equal((await merged('sort -rn | head -2', 'tail', '-1')).stdout, '9\n6\n');
  t.equal(
    (await box.run(['t.csv', '--merge', 'sum', '--', 'awk', 'END {print NR}'])).stdout,
    '10\n',
    'a header is counted once',
  );
  t.match(await merged('sum', 'awk', 'END {print "x" $0, 1}'), {
    status: 125,
    stdout: /^$/,
    stderr: /cannot sum/,
  });
  t.match(await merged('cat; exit 4', 'cat'), {
    status: 4,
    stdout: /^$/,
    stderr: /the merge command exited with status 4/,
  });
  t.match(
    await merged('cat', 'sh', '-c', 'cat; [ $GANGSAW_START = 0 ]'),
    { status: 1, stdout: /^$/ },
    'a merge of part of the input is never shown',
  );
});

test('check', { f: seq(2000), 'table.txt': `k,v\n${seq(99).replace(/\n/g, ',x\n')}` }, async (t, box) => {
  const check = (file, code, ...flags) =>
    box.run(['check', file, ...flags, '--', 'python3', '-S', '-c', `import csv, sys; ${code}`], {
      events: false,
    });
  t.match(await check('f', 'print(sys.stdin.read(), end="")'), {
    status: 0,
    stdout: /agree on the first 500 records/,
  });
  t.match(await check('f', 'print(len(list(sys.stdin)))'), {
    status: 1,
    stdout: /line 1:\n {2}whole: "500\\n"\n {2}split: "\d+\\n"\nWith --merge sum they agree/,
  });
  t.match(await check('f', 'print(len(list(sys.stdin)))', '--merge', 'sum'), { status: 0 });
  t.match(await check('table.txt', '[print(row["k"]) for row in csv.DictReader(sys.stdin)]'), {
    status: 1,
    stdout: /With --header 1 they agree/,
  });
  t.match(await check('f', '[print(*pair) for pair in enumerate(sys.stdin)]'), {
    status: 1,
    stdout: /needs the whole input/,
  });
  t.match(await check('f', 'sys.exit("broken")'), { stderr: /broken\n.*fails on the whole sample/ });
});
