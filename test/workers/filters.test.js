import fc from 'fast-check';
import { atEveryCut, through } from '../support/library.js';
import { ONCE, bytes, lines, seq, splitTest as test } from '../support/sandbox.js';

test('cat gives the same bytes at every cut', {}, async (t, box) => {
  for (const input of [
    bytes('a\nb\nc'),
    bytes('a\r\nb\r\n'),
    Buffer.concat([Buffer.from('é日\n'), bytes('\xff\xfe\nz\n')]),
  ]) {
    t.same(await atEveryCut(box.write('f', input), input.length, { command: ['cat'] }), [
      input.toString('latin1'),
    ]);
  }
});

test('any bytes, worker count and range size come back from cat unchanged', {}, async (t, box) => {
  const anyBytes = fc
    .array(fc.oneof(fc.constant(10), fc.integer({ min: 0, max: 255 })), { maxLength: 120, size: 'max' })
    .map((all) => Buffer.from(all));
  await t.resolves(
    fc.assert(
      fc.asyncProperty(
        anyBytes,
        fc.integer({ min: 1, max: 12 }),
        fc.option(fc.integer({ min: 1, max: 130 }), { nil: undefined }),
        async (input, workers, rangeSize) => {
          const { output, summary } = await through(box.write('f', input), {
            command: ['cat'],
            workers,
            rangeSize,
          });
          return output.equals(input) && summary.bytes === input.length;
        },
      ),
      { seed: 1, numRuns: 150 },
    ),
  );
});

test(
  'no work is empty, but an empty file runs the command once',
  { f: 'a\nb\n', empty: '' },
  async (t, box) => {
    t.match(await box.run(['-j16', 'f', '--', 'sh', '-c', 'read x || exit 9; echo $x; cat']), {
      stdout: /^a\nb\n$/,
      status: 0,
    });
    t.equal((await box.run(['empty', '--', 'sh', '-c', 'echo ran; cat'])).stdout, 'ran\n');
  },
);

test('a quick job is cut into as many works as there are workers', { f: seq(9) }, async (t, box) => {
  const run = await box.run([
    '-j3',
    'f',
    '--',
    'sh',
    '-c',
    'echo $GANGSAW_FILE $GANGSAW_START $GANGSAW_ATTEMPT $GANGSAW_SLOT; cat >/dev/null',
  ]);
  t.equal(run.stdout, 'f 0 1 0\nf 6 1 1\nf 12 1 2\n');
});

test("grep's exit statuses are the serial run's", { f: seq(9), a: 'aaa\naa\n' }, async (t, box) => {
  const found = await box.run(['-j3', 'f', '--', 'grep', '5']);
  t.equal(found.stdout, '5\n', 'the output');
  t.equal(found.status, 0, 'the exit status');
  t.same(found.all('work-failed'), [], 'the failed attempts');
  t.equal((await box.run(['-j3', 'f', '--', 'grep', 'x'])).status, 1);
  t.equal((await box.run(['-j3', 'f', '--', 'grep', '['])).status, 2);
  t.equal((await box.run(['a', 'f', '--', 'grep', '5'])).status, 0, 'a result in any job counts');
  t.equal((await box.run(['f', 'missing', '--', 'grep', 'x'])).status, 125, 'a failure outranks no result');
  t.equal((await box.run(['a', '--', 'grep', '-E', '^a{3}$'])).stdout, 'aaa\n', 'braces are no placeholder');
  t.equal((await box.run(['f', '--ok-exit', '3', '--', 'sh', '-c', 'cat >/dev/null; exit 3'])).status, 3);
});

test('stdin and stdout are real pipes', { f: seq(9) }, async (t, box) => {
  t.equal((await box.run(['f', '--', 'sh', '-c', 'cat /dev/stdin >/dev/stdout'])).stdout, seq(9));
});

test(
  'a command may leave input unread in a job of one work only',
  { big: seq(600_000), f: seq(9) },
  async (t, box) => {
    const head = await box.run(['big', '--range-size', '8M', '--', 'sh', '-c', 'head -1']);
    t.equal(head.stdout, '1\n', 'the output');
    t.equal(head.status, 0, 'the exit status');
    t.same(head.all('work-failed'), [], 'the failed attempts');
    const ignoring = ['--', 'python3', '-c', 'print(open("f").read())'];
    t.match(await box.run(['-j3', 'f', ...ignoring]), {
      stdout: /^$/,
      stderr: /^gangsaw: f lines .*input unread[^\n]*\n$/,
      status: 125,
    });
    t.equal((await box.run(['-j3', 'f', '--merge', 'concat', ...ignoring])).stdout, `${seq(9)}\n`.repeat(3));
  },
);

test("output can follow the worker's exit", { f: seq(9) }, async (t, box) => {
  t.equal((await box.run(['f', '-c', 'tee >(sleep 1; cat) >/dev/null'])).stdout, seq(9));
});

test('a reader that leaves ends the run quietly', { f: seq(1_000_000) }, async (t, box) => {
  t.match(await box.sh('gangsaw f -- cat | head -1; echo ${PIPESTATUS[0]}'), {
    stdout: /^1\n141\n$/,
    stderr: /^$/,
  });
});

test('a full stdout is reported', { f: seq(9) }, async (t, box) => {
  t.match(await box.sh('gangsaw f f -- cat >/dev/full'), {
    stderr: /^gangsaw: cannot write the output: no space left on device\n$/,
    status: 125,
  });
});

for (const [fault, cause] of [
  ['cat; if ONCE; then exit 2; fi', 'status 2'],
  ['cat; if ONCE; then kill -9 $$; fi', 'SIGKILL'],
  ['read x; echo $x; if ONCE; then kill -34 $$; fi; cat', 'signal 34'],
]) {
  test(`a failed attempt's output is dropped: ${fault}`, { f: seq(9) }, async (t, box) => {
    const run = await box.run(['-j3', 'f', '--', 'sh', '-c', fault.replace('ONCE', ONCE)]);
    t.equal(run.stdout, seq(9), 'the output');
    t.equal(run.status, 0, 'the exit status');
    t.match(
      run.stderr,
      new RegExp(
        `^gangsaw: f lines \\d-\\d \\(bytes \\d+-\\d+\\): [^\n]*${cause}; retrying, attempt 2 of 3\n$`,
      ),
    );
  });
}

test(
  'a range that fails for good ends the output, and gives its own status',
  { f: seq(9) },
  async (t, box) => {
    const run = await box.run([
      '-j1',
      '--range-size',
      '1',
      'f',
      '--',
      'sh',
      '-c',
      'read x; echo $x; [ $x != 5 ] || exit 7',
    ]);
    t.match(run, {
      stdout: /^1\n2\n3\n4\n5\n$/,
      status: 7,
      stderr: /f line 5 \(bytes 8-10\): exited with status 7; giving up after 3 attempts/,
    });
    t.same(
      run.all('work-failed').map(({ attempt, next }) => [attempt, next]),
      [
        [1, 'retry'],
        [2, 'retry'],
        [3, 'retry'],
        [4, 'fail'],
      ],
    );
    const killed = await box.run(['f', '--retries', '0', '--', 'sh', '-c', 'kill -TERM $$']);
    t.equal(killed.status, 143, 'the exit status');
    t.equal(
      Math.max(...killed.all('work-started').map(({ attempt }) => attempt)),
      1,
      'the most attempts at one range',
    );
  },
);

test('a failed stage of a script fails the attempt', { f: seq(9) }, async (t, box) => {
  const status = async (script, ...flags) =>
    (await box.run(['-j3', '--retries', '0', 'f', ...flags, '-c', script])).status;
  t.equal(
    (await box.run(['-j1', 'f', '-c', `sh -c 'if ${ONCE}; then kill -9 $$; fi; cat' | grep 5`])).stdout,
    '5\n',
  );
  t.equal(await status('(cat; exit 3) | cat'), 3);
  t.equal(await status('(cat; exit 3) | cat; true'), 3, 'in any top-level pipeline');
  t.equal(await status('(cat; exit 3) | cat && true'), 3);
  t.equal(await status('grep x | cat'), 0, 'but for a grep that finds nothing');
  t.equal(await status('cat | grep x'), 1);
  t.equal(await status('cat >/dev/null; yes | head -1'), 0, 'and for SIGPIPE');
  t.equal(await status('[ -e nothing ] && exit 4; false || cat'), 0, 'and for what the script tests itself');
  t.equal(await status('cat <<END | cat\nx\nEND\ncat'), 0);
  for (const script of [
    "sh -c 'cat; exit 1' | grep 5",
    "set -e; sh -c 'cat; exit 1' | grep 5",
    'x=$(cat); false || exit 1; grep 5',
  ]) {
    t.equal(await status(script), 125, `a failure never reads as no result: ${script}`);
  }
  t.equal(await status('cat >/dev/null; exit 3', '--ok-exit', '3'), 3);
});

test(
  'a command that cannot run is told of once',
  { f: seq(9), plain: 'text', bare: 'tr 1 x' },
  async (t, box) => {
    t.match(await box.run(['f', 'f', '--', 'no-such-command']), {
      stderr: /^gangsaw: cannot run no-such-command: command not found\n$/,
      status: 127,
    });
    t.match(await box.run(['f', '--', './plain']), {
      stderr: /^gangsaw: cannot run .\/plain: permission denied\n$/,
      status: 126,
    });
    const script = await box.run(['f', '-c', 'cat | no-such-command']);
    t.equal(script.status, 127, 'the exit status');
    t.equal(lines(script.stderr).length, 2, 'the lines on stderr');
    t.equal(script.all('job-ended')[0].retries, 0, 'the retries');
    t.equal(
      (await box.sh('chmod +x bare; gangsaw f -- ./bare')).stdout,
      seq(9).replace('1', 'x'),
      'a script with no #! line runs',
    );
  },
);

test("workers' stderr passes through in whole lines", { f: seq(4) }, async (t, box) => {
  const run = await box.run(['f', '--', 'sh', '-c', 'read x; printf "a$x" >&2; sleep 0.05; echo "b$x" >&2']);
  t.same(lines(run.stderr).sort(), ['a1b1', 'a2b2', 'a3b3', 'a4b4']);
});

test('--unordered releases each work when it is done', { f: seq(4) }, async (t, box) => {
  const run = await box.sh(
    `gangsaw f --unordered -- sh -c 'read x; [ $x != 1 ] || until [ $(wc -l <out) = 3 ]; do sleep 0.01; done; echo $x' >out; cat out`,
  );
  t.equal(lines(run.stdout).at(-1), '1', 'the last line');
  t.same(lines(run.stdout).sort(), ['1', '2', '3', '4'], 'the lines, in any order');
});

test(
  'a straggler is trimmed, and no record runs twice',
  { f: seq(60) + 'fast\n'.repeat(2000) },
  async (t, box) => {
    const run = await box.run([
      '-j2',
      '--retries',
      '0',
      'f',
      '--',
      'sh',
      '-c',
      'while read x; do [ $x = fast ] || { echo $x $GANGSAW_SLOT >>seen; sleep 0.01; }; echo $x; done',
    ]);
    const seen = lines(box.read('seen')).map((line) => line.split(' '));
    t.equal(run.stdout, box.read('f'));
    t.same(
      seen.map(([x]) => Number(x)).sort((a, b) => a - b),
      lines(seq(60)).map(Number),
    );
    t.same(new Set(seen.map(([, slot]) => slot)).size, 2, 'both slots had a share of the slow lines');
  },
);

test('a slow filter shows output long before its end', { f: seq(100_000) }, async (t, box) => {
  const run = box.start(['f', '--', 'sh', '-c', 'while read x; do echo $x; sleep 0.01; done']);
  await new Promise((resolve) => run.child.stdout.once('data', resolve));
  run.child.kill('SIGTERM');
  t.match(await run.ended, { signal: 'SIGTERM', stdout: /^1\n2\n/ });
});

test('a command with a slow start is started once for each slot', { f: seq(300_000) }, async (t, box) => {
  const run = await box.run(['-j2', 'f', '--', 'sh', '-c', 'sleep 1.3; cat']);
  t.ok(run.stdout === box.read('f'), 'the output is the input');
  t.equal(run.all('worker-spawned').length, 2, 'how many workers were started');
});

test('256 workers run, for an unprivileged user too', { f: seq(100_000) }, async (t, box) => {
  const as = box.asAnotherUser(65534);
  const { stdout } =
    await box.sh(`${as} ${box.openCopy()} -j256 --split f -- sh -c 'echo >>up; until [ -e go ]; do sleep 0.3; done; cat' >out &
    until [ "$(cat up 2>/dev/null | wc -l)" -ge 256 ]; do sleep 0.1; done
    ${as} /usr/bin/perl -e 'pipe(R, W); print fcntl(W, 1032, 0), "\\n"'; touch go; wait $!; echo $?; cmp f out && echo same`);
  t.equal(stdout, '65536\n0\nsame\n', "the user's new pipes have not shrunk");
});
