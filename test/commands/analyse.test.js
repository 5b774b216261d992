import t from 'tap';
import { analyseCommand } from '../../dist/lib/src/commands/analyse.js';
import { FAMILIES } from '../../dist/lib/src/commands/table/index.js';
import { lines } from '../support/sandbox.js';

const analyse = (script) => analyseCommand(['sh', '-c', script]);

async function outcomeOf(script) {
  const { veto, fileVeto, merge } = await analyse(script);
  if (fileVeto && !veto) return 'forHeldWorks';
  return veto ? 'vetoed' : merge.kind;
}

const OUTCOMES = {
  concat: String.raw`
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
    seqkit seq -rp -t dna
    seqkit translate -f 6 -F --clean
    seqkit sliding -s 5 -W 20
    gzip -9c
    awk '$1 < 0 {print "bad" > "/dev/stderr"; next} 1'
    xargs -n1 curl
    awk '{print $1, $2}' OFS=,
    while read x; do echo $x | wc -c; done
    ls | wc -l >>log; id=$(date | md5sum); cat`,
  sum: `
    wc
    timeout --kill-after=5 60 wc -l
    grep -vc x
    set -e; cut -f1 | grep x | wc -l`,
  sorted: `
    sort -t, -k2,2n -u
    nice -19 sort
    taskset -c 0 sort
    cut -f1 | LC_ALL=C sort -r`,
  vetoed: String.raw`
    head -2
    nice -n 5 tail -n +2
    cat -n
    cat -s
    grep -in x
    grep -m1 x
    grep -3 x
    grep -q x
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
    awk '!seen[$0]++'
    awk '{s+=$1; print s}'
    awk '{print last; last=$0}'
    awk '/^>/ {name=$0} {print name}'
    awk '{if ($1) n=$1; print n}'
    awk '/a/,/b/'
    awk 'BEGIN{print "title"} 1'
    awk '{FS=","; print $1}'
    tr -d '\n' | tr ACGT TGCA | rev
    seqkit seq -p
    gzip -d
    gzip | wc -c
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
    grep x && echo found
    time sort -R
    seqkit stats
    mlr --csv split -n 100
    mlr --jsonl put -f job.mlr then tac
    mlr --csv split -v -g a then sort -f a
    awk '{$2=1; OFS="-"; print}'
    awk '/x/ {match($0, /y/)} {print RSTART}'
    mlr --csv put '$c = splitax($b, " ")'`,
  forHeldWorks: `
    grep x other
    awk '{print > $1}'
    python3 job.py >out`,
};

for (const [expected, scripts] of Object.entries(OUTCOMES)) {
  t.test(`scripts whose outcome is ${expected}`, async (t) => {
    for (const script of lines(scripts)) t.equal(await outcomeOf(script.trim()), expected, script.trim());
  });
}

const NOT_VOUCHED = String.raw`
    awk -f program.awk
    sed "$PROGRAM"
    awk "{print $COLUMN}"
    grep $OPTIONS
    env -S 'sort -r'
    timeout --unheard-of 5 wc -l
    echo title; cut -c1
    read -r h; cut -c1
    S=sort; $S
    cut -c1 && echo done
    ! cut -c1
    grep 7 >"$OUT"
    cat >o/$GANGSAW_FILE
    xargs
    tee copy
    iconv -t utf-16`;

t.test('what the table cannot read is neither vouched for nor vetoed', async (t) => {
  for (const script of lines(NOT_VOUCHED).map((line) => line.trim())) {
    const { veto, stages } = await analyse(script);
    t.equal(veto, undefined, `${script}: no veto`);
    t.ok(
      stages.some(({ verdict }) => verdict.kind !== 'vouched'),
      `${script}: not vouched for`,
    );
  }
  for (const script of ['zstd -19 -T2', 'LC_ALL=C; grep x 2>/dev/null'])
    t.equal((await analyse(script)).stages[0].verdict.kind, 'vouched', script);
});

t.test('each stage keeps its text and its own verdict', async (t) => {
  const expected = {
    'LC_ALL=C cut -d" " -f2': 'vouched',
    "awk '{print $1}'": 'passed',
    'python3 tag.py': 'unknown',
    '( cat )': 'unknown',
    'uniq -c': 'vetoed',
    'sort -rn': 'vouched',
  };
  const { stages } = await analyse(Object.keys(expected).join(' | '));
  t.strictSame(Object.fromEntries(stages.map(({ text, verdict }) => [text, verdict.kind])), expected);
  const lone = await analyseCommand(['grep', 'a b']);
  t.equal(lone.stages[0].text, "grep 'a b'", 'a lone command is quoted for the shell');
});

t.test('a sort is merged by the same sort', async (t) => {
  const lone = await analyseCommand(['env', 'sort', '-t', '-', '--', '-']);
  t.strictSame(lone.merge.argv, ['env', 'sort', '-t', '-'], 'without the operand that names stdin');
  const script = await analyse('export LC_ALL=C\ncut -f1 | sort -r');
  t.strictSame(script.merge.argv, ['sh', '-c', 'export LC_ALL=C\nsort -r "$@"', 'sh'], 'with its settings');
});

t.test('the records that a pipeline reads are those of its first stage that cares', async (t) => {
  t.equal((await analyse('cat | jq .')).reads, 'jsonLines', 'past a stage that accepts any cut');
  t.equal((await analyse('grep x | jq .')).reads, 'lines', 'not past a stage that reads lines');
  t.equal((await analyse('./job | jq .')).reads, undefined, 'not past an unknown stage');
});

t.test("grep's exit 1 is no failure where it is the script's status", async (t) => {
  t.strictSame((await analyse('cat | grep x')).okExit, [1], 'in the last stage');
  t.strictSame((await analyse('grep x | cat')).okExit, [], 'in an earlier stage');
  t.strictSame((await analyse('set -o pipefail; grep x | cat')).okExit, [1], 'under pipefail');
});

t.test('no command has two rows', async (t) => {
  const names = FAMILIES.flatMap(Object.keys).flatMap((key) => key.split(' '));
  const repeated = names.filter((name, index) => names.indexOf(name) !== index);
  t.strictSame(repeated, [], 'names that are repeated');
});
