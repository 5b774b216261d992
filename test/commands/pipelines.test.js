import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Random } from '../support/random.js';
import { ROOT, awaitVerdicts, lines, test } from '../support/sandbox.js';

awaitVerdicts();

const random = new Random(7);
const rows = (count, rowOf) => Array.from({ length: count }, (_, index) => `${rowOf(index)}\n`).join('');
const FILES = {
  'access.log': rows(
    600,
    (index) =>
      `10.0.0.${random.int(1, 20)} - - [01/Jan/2026:${String(index % 24).padStart(2, '0')}:00:00 +0000] ` +
      `"${random.pick(['GET', 'GET', 'POST'])} /${random.pick(['', 'a.css', 'api/v1', 'login'])} HTTP/1.1" ` +
      `${random.pick([200, 200, 200, 404, 500])} ${random.int(1, 9000)}`,
  ),
  'book.txt': readFileSync(join(ROOT, 'LICENSE'), 'utf8').repeat(8),
  'sales.tsv': `city\titem\tprice\n${rows(
    400,
    () =>
      `${random.pick(['Oslo', 'Lima', 'Pune'])}\t${random.pick(['tea', 'rye', 'ink'])}\t${random.int(1, 99)}`,
  )}`,
  'events.jsonl': rows(300, (id) =>
    JSON.stringify({ id, user: `u${random.int(1, 9)}`, ok: random.chance(0.8) }),
  ),
  'upper.py': 'import sys\nfor line in sys.stdin:\n    print(line.split()[0].upper())\n',
  'count.py': 'import sys\nprint(sum(1 for _ in sys.stdin))\n',
};

/** A pipeline after `!` starts with a stage that needs the whole input. */
const PIPELINES = {
  'access.log': String.raw`
    cut -d' ' -f1 | sort | uniq -c | sort -rn | head
    awk '{print $9}' | sort | uniq -c | sort -rn
    awk '$9 == 404 {print $7}' | sort -u
    grep ' 500 ' | wc -l | tr -d ' '
    grep POST | head -5
    grep -n ' 404 ' | tail -3
    grep -c GET | sed 's/$/ requests/'
    cut -d: -f2 | uniq -c
    awk '{print $10}' | sort -n | tail -1
    cut -d' ' -f10 | awk '{sum += $1} END {print sum / NR}'
    grep -oE '[0-9]+(\.[0-9]+){3}' | sort -V | uniq | wc -l
    cut -d'"' -f2 | awk '!seen[$0]++'
    python3 upper.py | sort | uniq -c
    grep login | python3 count.py
    cd / && export LC_ALL=C && cut -d' ' -f7 | sort | uniq -c | sort -k1,1nr -k2
    ! tac | head -3`,
  'book.txt': String.raw`
    tr -cs A-Za-z '\n' | tr A-Z a-z | sort | uniq -c | sort -rn | sed 10q
    tr -s '[:space:]' '\n' | sort -u | wc -l
    tr ' ' '\n' | grep -v '^$' | sort -f | uniq -ci | sort -rn | head -20
    grep -oE '\w+' | rev | sort | rev | uniq
    grep -i software | tr -s ' ' '\n' | sort | uniq -d
    awk '{print length}' | sort -n | uniq -c
    nl | grep -i copyright
    cat -n | tail -5
    grep -m3 -i the
    tr -d '[:punct:]' | fmt -w 40
    tr -d '\n' | wc -c
    ! fmt -1 | sort | uniq -c`,
  'sales.tsv': String.raw`
    tail -n +2 | cut -f1 | sort | uniq -c
    sed 1d | sort -k3,3n | head -5
    awk -F'\t' 'NR == 1 || $3 > 50'
    awk -F'\t' 'NR > 1 {print $2}' | sort -u
    cut -f1,3 | awk 'NR > 1 {sum[$1] += $2} END {for (city in sum) print city, sum[city]}' | sort
    cut -f3 | tail -n +2 | paste -sd+
    tail -n +2 | python3 upper.py | sort -u
    head -1 | tr '\t' '\n' | nl
    mlr --tsv filter '$price > 90' | sort | uniq -c`,
  'events.jsonl': String.raw`
    jq -r .user | sort | uniq -c | sort -rn
    jq -c 'select(.ok | not)' | jq -s length
    grep true | jq .id | tail -2`,
};

for (const [file, scripts] of Object.entries(PIPELINES)) {
  test(`pipelines as people type them, on ${file}`, FILES, async (t, box) => {
    const rangeSize = String(Math.ceil(FILES[file].length / 3));
    for (const line of lines(scripts)) {
      const isWhole = line.trim().startsWith('!');
      const script = line.trim().replace(/^! /, '');
      const serial = await box.sh(`cat ${file} | (${script})`);
      const run = await box.run([file, '-j3', '--range-size', rangeSize, '-c', script]);
      t.equal(run.stdout, serial.stdout, `${script}: stdout`);
      t.equal(run.status, serial.status, `${script}: status`);
      t.equal(run.all('work-started').length > 1, !isWhole, `${script}: whether it ran in several works`);
      t.match(run.stderr, isWhole ? /running as one work/ : /^$/, `${script}: stderr`);
    }
  });
}

test('an unknown stage that joins lines is not sorted piece by piece', FILES, async (t, box) => {
  box.write('glue', '#!/bin/sh\ntr -d "\\n"\n');
  // It fails wherever it is confined, so that a trial gives no verdict.
  box.write('picky', '#!/bin/sh\ntr -d "\\n"; ! grep -q "NoNewPrivs:.1" /proc/self/status\n');
  await box.sh('chmod +x glue picky');
  for (const script of ['./glue | sort | uniq -c', './picky | sort | uniq -c']) {
    const run = await box.run(['sales.tsv', '--header', '0', '-j2', '-c', script]);
    t.ok(run.stdout === (await box.sh(`cat sales.tsv | ${script}`)).stdout, `${script}: one line`);
    t.ok(run.all('work-done').length > 1, `${script}: several works`);
  }
});

test('--dry-run prints the plan, and runs no work', FILES, async (t, box) => {
  const script = 'python3 upper.py | sort | uniq -c | sort -rn';
  const run = await box.run(['access.log', '--dry-run', '-o', 'out', '-c', script]);
  t.equal(run.status, 0, 'status');
  t.match(
    run.stdout,
    /^access.log: split\n {2}in works +python3 upper.py .*\n {2}merged +sort .*\n/,
    'the works',
  );
  t.match(run.stdout, /\n {2}once +sort -rn .*\n {2}a trial: /, 'the serial stage, and the trial');
  t.equal(run.all('work-started').length, 0, 'works');
  t.equal((await box.sh('ls out*')).stdout, '', 'no output is opened');
  const whole = await box.run(['access.log', '--dry-run', '--', 'tac']);
  t.equal(whole.stdout, 'access.log: one work: tac needs the whole input\n', 'a job of one work');
});
