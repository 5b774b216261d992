import { gzipSync } from 'node:zlib';
import { ONCE, peakMiB, persistent, seq, splitTest, test, until } from '../support/sandbox.js';

test('stdin, a FIFO and process substitution', { f: seq(200_000) }, async (t, box) => {
  for (const script of [
    'cat f | gangsaw - -- cat',
    'gangsaw - -- cat <f',
    'gangsaw <(cat f) -- cat',
    'mkfifo p; cat f >p & gangsaw p -- cat',
    'gzip <f | gangsaw - -- cat',
  ]) {
    t.ok((await box.sh(script)).stdout === seq(200_000), script);
  }
  t.equal(
    (await box.sh('{ read x; gangsaw - -- head -1; } <f')).stdout,
    '2\n',
    'stdin is read from where it stands',
  );
  t.equal((await box.sh('true | gangsaw - -- wc -l')).stdout, '0\n', 'an empty pipe');
  t.equal(
    (await box.sh('gangsaw </dev/null && gangsaw - -- wc -l </dev/null && gangsaw /dev/null -- wc -l'))
      .stdout,
    '0\n0\n',
    '/dev/null',
  );
  t.equal(
    (await box.sh('yes | gangsaw -q - -- head -2')).stdout,
    'y\ny\n',
    'an endless stream ends with its command',
  );
  t.match(
    (await box.sh('gangsaw /proc/version -- cat')).stdout,
    /^Linux/,
    'a file whose stated size is not its own',
  );
  t.ok(
    (await box.run(['-', ...persistent()], { stdin: seq(200_000) })).stdout === seq(200_000),
    'a persistent worker',
  );
});

splitTest('a stream can be retried', {}, async (t, box) => {
  const run = await box.run(
    ['-', '--range-size', '500k', '--', 'sh', '-c', `cat; [ $GANGSAW_START = 0 ] || ! ${ONCE}`],
    {
      stdin: seq(300_000),
    },
  );
  t.equal(run.status, 0, 'the status');
  t.ok(run.stdout === seq(300_000), 'the output');
  const [, line, start] = /stdin lines ([\d,]+)-[\d,]+ \(bytes ([\d,]+)-/
    .exec(run.stderr)
    .map((number) => Number(number.replaceAll(',', '')));
  t.equal(seq(line - 1).length, start, 'and its lines are named rightly');
});

splitTest('output flows while a slow producer is still writing', {}, async (t, box) => {
  for (const [flags, first, second] of [
    [[], 'a\nb', 'c\n'],
    [['--format', 'csv'], 'h\n1\n"x\n', 'y"\n'],
  ]) {
    const run = box.start(['-', ...flags, '--', 'perl', '-pe', '1']);
    run.send(first);
    await until(() => run.stdout !== '');
    t.equal(run.stdout, flags.length > 0 ? 'h\n1\n' : 'a\n', 'the whole records come out at once');
    t.equal((await run.finish(second)).stdout, first + second, 'the rest follows');
  }
});

test('a trial waits for only a few records of a slow producer', {}, async (t, box) => {
  const run = box.start(['-', '--', 'perl', '-pe', '1']);
  run.send(seq(4));
  await until(() => run.stdout === seq(4), 'the records that have arrived');
  t.equal((await run.finish('5\n')).stdout, seq(5), 'the rest follows');
});

splitTest(
  'gzip is known by its bytes, and may have several members',
  { 'x.txt': Buffer.concat([gzipSync(seq(3)), gzipSync(seq(3, 4)), Buffer.alloc(9)]) },
  async (t, box) => {
    t.equal((await box.run(['x.txt', '--', 'cat'])).stdout, seq(6), 'two members and padding');
    t.equal(
      (await box.sh('gangsaw x.txt --format bytes -- cat | cmp - x.txt')).status,
      0,
      '--format bytes unpacks nothing',
    );
    box.write('t.CSV.gz', gzipSync('id\n"a\nb"\nc\n'));
    t.equal(
      (
        await box.run([
          't.CSV.gz',
          '--range-size',
          '1',
          '--',
          'perl',
          '-e',
          '<>; @rows = <>; print @rows, "|" if @rows',
        ])
      ).stdout,
      '"a\nb"\n|c\n|',
      'the extension before .gz names the format',
    );
  },
);

test('a damaged archive is reported', {}, async (t, box) => {
  const packed = gzipSync(seq(100_000));
  const altered = Buffer.from(packed).fill(0, packed.length - 8, packed.length - 4);
  for (const content of [
    packed.subarray(0, -100),
    altered,
    Buffer.concat([packed, Buffer.from('junk')]),
    Buffer.concat([packed, Buffer.alloc(3), packed]),
  ]) {
    box.write('cut.gz', content);
    for (const command of [['cat'], ['tail', '-1']])
      t.match(await box.run(['cut.gz', '--', ...command]), {
        status: 125,
        stderr: /cut\.gz.*gzip archive is damaged/,
      });
  }
});

test('zstd, xz and bzip2 go through their own programs', { f: seq(100_000) }, async (t, box) => {
  for (const program of ['zstd', 'xz', 'bzip2']) {
    t.ok((await box.sh(`${program} <f >packed; gangsaw packed -- cat`)).stdout === seq(100_000), program);
    t.match(await box.sh('head -c -9 packed >cut; gangsaw cut -- cat'), {
      status: 125,
      stderr: new RegExp(`cut.*${program} archive is damaged`),
    });
  }
  t.match(await box.run(['packed', '--', '/bin/cat'], { env: { PATH: '/nowhere' } }), {
    status: 125,
    stderr: /packed with bzip2, which is not installed/,
  });
});

for (const [name, producer, size] of [
  ['one 300 MB line', 'head -c 300000000 /dev/zero >f', 300_000_000],
  [
    '768 MiB on stdin',
    'mkfifo f; yes 0123456789abcdefghijklmnopqrstuvwxyz | head -c 768M >f &',
    768 * 2 ** 20,
  ],
]) {
  test(`${name} passes through in bounded memory`, {}, async (t, box) => {
    // The limit on a file's size shows that the temporary disk is bounded too.
    const run = box.spawn('bash', [
      '-c',
      `${producer}\nulimit -f 500000; exec gangsaw - -- cat <f > >(wc -c)`,
    ]);
    t.ok((await peakMiB(run)) < 200, 'the peak memory is under 200 MiB');
    t.equal(run.status, 0, 'the status');
    t.equal(run.stdout, `${size}\n`, 'the bytes that came through');
  });
}
