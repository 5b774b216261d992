// A command that exits with a failing status gives the serial run's stdout and status.
import { gunzipSync } from 'node:zlib';
import { readFileSync } from 'node:fs';
import { SCRIPTS, tracebacks, withBadLines, withoutNotices } from '../support/failing-scripts.js';
import { awaitVerdicts, lines, seq, splitTest, test, until } from '../support/sandbox.js';

awaitVerdicts();

const FILES = {
  ...SCRIPTS,
  f: withBadLines(60_000, 5112, 25_000, 58_000),
  late: withBadLines(60_000, 40_000),
};

async function assertSerial(t, box, { file = 'f', flags = '', command, input = `gangsaw ${file}` }) {
  const serial = await box.sh(`cat ${file} | ${command}`);
  const run = await box.sh(`${input} ${flags} --events events -- ${command}`);
  const what = `${input} ${flags} -- ${command}`;
  t.ok(run.stdout === serial.stdout, `${what}: ${run.stdout.length} bytes for ${serial.stdout.length}`);
  t.equal(run.status, serial.status, `${what}: the serial status`);
  t.match(box.read('events'), /"work-started".*"start":[1-9]/, `${what}: it was split`);
  return { run, serial };
}

test(
  'a filter that crashes prints all that the serial run does, and one traceback',
  FILES,
  async (t, box) => {
    for (const [file, flags] of [
      ['f', ''],
      ['late', ''],
      ['f', '--range-size 2k'],
      ['f', '--split --range-size 30k'],
      ['f', '--retries 0'],
    ]) {
      const { run } = await assertSerial(t, box, { file, flags, command: 'python3 crash.py' });
      t.equal(tracebacks(run), 1, 'one traceback');
      t.match(run.stderr, file === 'f' ? "'bad5112" : "'bad40000", 'of the first bad line');
    }
  },
);

test('a validator lists every bad line once, on stdout and on stderr', FILES, async (t, box) => {
  for (const [input, flags] of [
    ['gangsaw f', '-j4'],
    ['gangsaw f', '--split --retries 1'],
    ['gzip <f >f.gz; gangsaw f.gz', '-j4 --range-size 50k'],
    ['cat f | gangsaw -', '-j4 --range-size 50k'],
  ]) {
    const { run, serial } = await assertSerial(t, box, { input, flags, command: 'python3 validate.py' });
    t.same(lines(withoutNotices(run)).sort(), lines(serial.stderr).sort(), 'the serial warnings');
  }
});

test('a last run that succeeds makes the job succeed', {}, async (t, box) => {
  // As jq 1.6 does, it fails only if its last line is bad.
  box.write(
    'last.py',
    "import sys\nfor line in sys.stdin: print(line, end='')\nsys.exit(5 * ('bad' in line))",
  );
  // A stream frees its bytes a MiB at a time. Every line has 8, so a work ends with the bad one.
  const all = lines(seq(600_000, 1_000_000)).with(131_071, 'bad-one');
  box.write('f', `${all.join('\n')}\n`);
  const flags = '--range-size 1M';
  for (const input of ['gangsaw f', 'cat f | gangsaw -']) {
    const { run } = await assertSerial(t, box, { input, flags, command: 'python3 last.py' });
    t.match(run.stderr, 'running the rest of the input as one work');
  }
  t.equal((await box.sh(`gangsaw f ${flags} -o out -- python3 last.py && cmp f out`)).status, 0, 'under -o');
});

test('a CSV keeps its header once', SCRIPTS, async (t, box) => {
  box.write('f.csv', `n,name\n${withBadLines(30_000, 20_000).replaceAll('\n', ',x\n')}`);
  box.write(
    'rows.py',
    "import csv, sys\nprint('twice')\nfor r in csv.DictReader(sys.stdin): print(2 * int(r['n']))",
  );
  await assertSerial(t, box, { file: 'f.csv', command: 'python3 rows.py' });
});

test('the stages after a failing one get all that it printed', FILES, async (t, box) => {
  for (const stages of ['sort -r', 'wc -l', 'tac', 'tail -3', 'sort | uniq -c | sort -rn']) {
    for (const script of ['crash.py', 'validate.py']) {
      const command = `python3 ${script} | ${stages}`;
      const serial = await box.sh(`cat late | ${command}`);
      const run = await box.run(['late', '-c', command]);
      t.ok(run.stdout === serial.stdout, command);
      t.equal(run.status, 1, `${command}: the failure is loud`);
    }
  }
});

test(
  'a script that goes on after a failed command prints what bash does, and fails',
  FILES,
  async (t, box) => {
    for (const script of ['python3 crash.py; true', 'python3 validate.py; true']) {
      const serial = await box.sh(`cat f | { ${script}; }`);
      const run = await box.run(['f', '-j4', '-c', script]);
      t.ok(run.stdout === serial.stdout, script);
      t.equal(run.status, 1, script);
    }
  },
);

test('a failure that head never gets to is none', FILES, async (t, box) => {
  box.write(
    'slow.py',
    `import os, time\nif os.environ['GANGSAW_START'] == '0': time.sleep(1.5)\n${SCRIPTS['crash.py']}`,
  );
  const run = await box.run(['late', '--split', '--retries', '0', '-c', 'python3 slow.py | cat | head -2']);
  t.equal(run.stdout, '2\n4\n');
  t.equal(run.status, 0);
});

test('a serial stage that fails has its say', FILES, async (t, box) => {
  box.write('f', withBadLines(60_000, 1001, 1002, 1003, 1004, 1005, 1006));
  const run = await box.run(['f', '-c', 'grep 1 | tac | python3 check.py']);
  t.equal(run.all('serial-started').length, 1, 'it ran once');
  t.equal(run.stdout, 'CRITICAL 6\n');
  t.equal(run.status, 2);
  t.equal(box.read('alerts'), 'alert 6\n');
});

test('each of several inputs has its own last word', FILES, async (t, box) => {
  box.write('good', seq(10));
  const serial = await box.sh('for f in f good late; do cat $f | python3 crash.py; done');
  const run = await box.run(['f', 'good', 'late', '--', 'python3', 'crash.py']);
  t.ok(run.stdout === serial.stdout);
  t.equal(run.status, 1);
  t.equal(tracebacks(run), 2);
});

test('under --unordered, every line of the serial run is printed once', FILES, async (t, box) => {
  const serial = await box.sh('python3 crash.py <late');
  const run = await box.run(['late', '--unordered', '--', 'python3', 'crash.py']);
  const printed = new Set(lines(run.stdout));
  t.equal(printed.size, lines(run.stdout).length, 'no line twice');
  t.ok(lines(serial.stdout).every((line) => printed.has(line)));
  t.equal(run.status, 1);
});

test('with no last run, a notice says that the serial run may print more', FILES, async (t, box) => {
  const run = await box.run(['f', '-j4', '--retries', '0', '--', 'python3', 'validate.py']);
  t.equal(run.stdout, 'invalid: bad5112\n');
  t.match(run.stderr, 'where the serial run may have read on');
  t.equal(run.status, 1);
});

test('a command with placeholders has its last word in {out}', FILES, async (t, box) => {
  const serial = await box.sh('python3 crash.py <late');
  const run = await box.run(['late', '-c', 'python3 crash.py <{in} >{out}']);
  t.ok(run.stdout === serial.stdout);
  t.equal(run.status, 1);
});

splitTest("a killed attempt's output is never released", { f: seq(100) }, async (t, box) => {
  for (const death of ['os.kill(os.getpid(), 9)', 'sys.exit(137)']) {
    const run = await box.run(['f', '--', 'python3', '-c', `import os, sys; print(1, flush=True); ${death}`]);
    t.equal(run.stdout, '', death);
    t.equal(run.status, 137, death);
  }
});

for (const [output, read] of [
  ['out', (bytes) => bytes.toString()],
  ['out.gz', (bytes) => gunzipSync(bytes).toString()],
]) {
  test(
    `under -o ${output}, the old file stays, and a resume keeps the finished works`,
    FILES,
    async (t, box) => {
      const args = ['late', '--range-size', '30k', '-o', output, '--', 'python3', 'crash.py'];
      const serial = await box.sh('python3 crash.py <late');
      box.write(output, 'old');
      const failed = await box.run(args);
      t.equal(failed.status, 1);
      t.equal(box.read(output), 'old');
      t.match(failed.stderr, `The output so far is in ${output}.gangsaw-partial`);
      t.ok(
        read(readFileSync(box.path(`${output}.gangsaw-partial`))) === serial.stdout,
        "it is the serial run's",
      );

      box.write('crash.py', SCRIPTS['crash.py'].replace('print', "if 'bad' not in line: print"));
      const resumed = await box.run(['--resume', '--allow-changed', ...args]);
      const done = new Set(failed.all('work-done').map(({ start }) => start));
      t.equal(resumed.status, 0);
      t.ok(read(readFileSync(box.path(output))) === (await box.sh('python3 crash.py <late')).stdout);
      t.ok(done.size > 5, `${done.size} works were finished`);
      t.notOk(
        resumed.all('work-started').some(({ start }) => done.has(start)),
        'none of them runs again',
      );
    },
  );
}

test('the report of one work is kept beside its -o file', SCRIPTS, async (t, box) => {
  box.write('f', withBadLines(60_000, 101, 102, 103, 104, 105, 106));
  const run = await box.run(['f', '-o', 'out', '--', 'python3', 'check.py']);
  t.equal(run.status, 2);
  t.equal(box.read('out'), undefined);
  t.equal(box.read('out.gangsaw-partial'), 'CRITICAL 6\n');

  box.write('f', seq(10));
  t.equal((await box.run(['f', '-o', 'out', '--resume', '--', 'python3', 'check.py'])).status, 0);
  t.equal(box.read('out'), 'OK 0\n');
});

test('a resumed archive still has the bytes that its last run needs', SCRIPTS, async (t, box) => {
  box.write('f', withBadLines(900_000, 200_000));
  const command = 'gangsaw f.gz -j4 --range-size 1M -o out --resume -- python3 validate.py';
  await box.sh(`gzip f; ${command}`);
  const run = await box.sh(command);
  t.match(run.stderr, 'resuming');
  t.notMatch(run.stderr, 'dropped');
  t.equal(run.status, 1);
  t.equal(box.read('out.gangsaw-partial'), 'invalid: bad200000\n');
});

test("a flow prints a failing job's output", FILES, async (t, box) => {
  const serial = await box.sh('python3 validate.py <f');
  for (const [kind, settings] of Object.entries({
    exec: { command: 'python3 validate.py <f' },
    split: { path: 'f', command: 'python3 validate.py' },
  })) {
    box.write(`${kind}.flow`, `a:${kind}:${JSON.stringify(settings)}\n`);
    const run = await box.run(['flow', `${kind}.flow`]);
    t.equal(run.stdout, serial.stdout, kind);
    t.equal(run.status, 1, kind);
  }
});

splitTest("every worker's warnings come while it runs", { f: seq(2) }, async (t, box) => {
  const script = 'read n; echo "at $n" >&2; until [ -e go ]; do sleep 0.02; done';
  const run = box.start(['f', '--range-size', '1', '-c', script]);
  await until(() => run.stderr.includes('at 1') && run.stderr.includes('at 2'));
  box.write('go', '');
  t.equal((await run.finish()).status, 0);
});

splitTest('why a later range had to be retried is shown', { f: seq(2) }, async (t, box) => {
  const script = 'read n; if [ $n$GANGSAW_ATTEMPT = 21 ]; then echo busy >&2; exit 3; fi; echo $n';
  const run = await box.run(['f', '--range-size', '1', '-c', script]);
  t.equal(run.stdout, seq(2));
  t.equal(withoutNotices(run), 'busy\n');
});
