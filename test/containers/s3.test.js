import { readFileSync, readdirSync } from 'node:fs';
import { createServer, request } from 'node:http';
import { gunzipSync } from 'node:zlib';
import tap from 'tap';
import { alignments } from '../support/alignments.js';
import { Cluster } from '../support/cluster.js';
import { pyarrow } from '../support/pyarrow.js';
import { worksOf } from '../support/records.js';
import { kill, lines, seq, test, until } from '../support/sandbox.js';
import { ACCESS_KEY, SECRET_KEY, Swift } from '../support/swift.js';

const swift = await Swift.start();
tap.teardown(() => swift.stop());

const NUMBERS = seq(900_000);
/** Its output needs three parts. */
const LARGE = ['--', 'sed', 's/.*/& & & & & &/'];
const LARGE_OUTPUT = NUMBERS.replace(/.+/g, '$& $& $& $& $& $&');
let buckets = 0;

/** A test with a bucket of its own, which has these objects. */
function s3Test(name, objects, body) {
  test(name, {}, async (t, box) => {
    const Bucket = `bucket-${++buckets}`;
    await swift.ask('CreateBucket', { Bucket });
    const put = (Key, Body) => swift.ask('PutObject', { Bucket, Key, Body });
    for (const [key, content] of Object.entries(objects)) await put(key, content);
    Object.assign(box.env, swift.envFor(box));
    const read = (key) => swift.read(Bucket, key);
    const uploads = async () => (await swift.ask('ListMultipartUploads', { Bucket })).Uploads ?? [];
    await body(t, box, { url: `s3://${Bucket}`, Bucket, put, read, uploads });
  });
}

/** Stands between gangsaw and the server. `intercept` returns true for a request that it has answered itself. */
async function proxy(t, box, intercept) {
  const server = createServer((incoming, response) => {
    if (intercept(incoming, response)) return;
    const { method, headers } = incoming;
    const passed = request(swift.url + incoming.url, { method, headers }, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
    );
    incoming.pipe(passed.on('error', () => response.destroy()));
  });
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  t.teardown(() => server.close().closeAllConnections());
  box.env.AWS_ENDPOINT_URL = `http://127.0.0.1:${server.address().port}`;
}

const kept = (box) => readdirSync(box.path('cache/gangsaw/s3'));

s3Test(
  'an object is read by ranges, whatever its key',
  { 'a b+c%41?#é.txt': NUMBERS, empty: '' },
  async (t, box, { url }) => {
    const run = await box.run([`${url}/a b+c%41?#é.txt`, `${url}/empty`, '--range-size', '1M', '--', 'cat']);
    t.ok(run.stdout === NUMBERS && worksOf(run) > 5, run.stderr);
    t.equal((await box.run([`${url}/`, '--as-one', '--', 'wc', '-l'])).stdout, '900000\n', 'and listed');
    box.write('aws-config', `[profile lab]\nendpoint_url = ${swift.url.replace('127.0.0.1', 'localhost')}\n`);
    box.write(
      'aws-credentials',
      `[lab]\naws_access_key_id = ${ACCESS_KEY}\naws_secret_access_key = ${SECRET_KEY}\n`,
    );
    const script = `unset AWS_ENDPOINT_URL AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY; AWS_PROFILE=lab gangsaw ${url}/ -- grep -c ^7$`;
    t.equal((await box.sh(script)).stdout, '1\n0\n', 'by a profile');
  },
);

s3Test('Parquet and BAM go from the bucket to the bucket', {}, async (t, box, { url, put, read }) => {
  box.write('a.sam', alignments(30_000));
  await box.sh('samtools view -b -o a.bam a.sam');
  await pyarrow(
    box,
    'pq.write_table(pa.table({"n": pa.array(range(9000), "int16")}), "a.parquet", row_group_size=2000)',
  );
  for (const name of ['a.bam', 'a.parquet']) await put(name, readFileSync(box.path(name)));
  const run = await box.run([
    `${url}/a.bam`,
    '--split',
    '--range-size',
    '1M',
    '-o',
    `${url}/b.bam`,
    '--',
    'samtools',
    'view',
    '-b',
  ]);
  box.write('b.bam', await read('b.bam'));
  t.ok(worksOf(run) > 3 && (await box.sh('cmp <(samtools view a.bam) <(samtools view b.bam)')).status === 0);
  await box.run([`${url}/a.parquet`, '--as', 'jsonl', '-o', `${url}/b.parquet`, '--', 'cat']);
  box.write('b.parquet', await read('b.parquet'));
  t.equal(await pyarrow(box, 'print(pq.read_table("a.parquet") == pq.read_table("b.parquet"))'), 'True\n');
  t.same(kept(box), [], 'nothing stays on this host');
});

s3Test(
  'a prefix of three pages of keys is listed whole, in order',
  { 'd/': '', 'd/_SUCCESS': 'x', 'd/.h/x': 'x', dd: 'x' },
  async (t, box, { url, put }) => {
    const numbers = lines(seq(250, 1000));
    for (let first = 0; first < numbers.length; first += 10)
      await Promise.all(numbers.slice(first, first + 10).map((number) => put(`d/${number}`, `${number}\n`)));
    const run = await box.run([`${url}/d/`, '--', 'cat']);
    t.ok(run.stdout === seq(250, 1000), run.stderr);
  },
);

s3Test(
  'a refusal names its cause, and no credential is shown or stored',
  { a: seq(10) },
  async (t, box, { url }) => {
    box.env.AWS_SESSION_TOKEN = 'a-token-of-the-session';
    const cases = [
      [[`${url}/missing`], {}, /missing: there is no such key/],
      [[`${url}/none/`], {}, /none\/: there is no file in it/],
      [['s3://no-bucket/a'], {}, /there is no such bucket/],
      [
        [`${url}/a`, '-o', 's3://no-bucket/a'],
        {},
        /cannot write s3:\/\/no-bucket\/a: there is no such bucket/,
      ],
      [[`${url}/a`], { AWS_SECRET_ACCESS_KEY: `${SECRET_KEY}!` }, /the secret key is wrong/],
      [[`${url}/a`], { AWS_ACCESS_KEY_ID: 'lab:guest' }, /access is denied/],
      [[`${url}/`], { AWS_ACCESS_KEY_ID: 'lab:guest' }, /cannot list it: access is denied/],
      [[`${url}/a`], { AWS_ACCESS_KEY_ID: '' }, /no AWS credentials were found/],
      [[`s3://lab:${SECRET_KEY}@bucket/a`], {}, /s3:\/\/bucket\/a: an s3:\/\/ URL takes no keys/],
    ];
    const secrets = new RegExp(`${SECRET_KEY}|${ACCESS_KEY}|a-token`);
    for (const [args, env, cause] of cases) {
      const run = await box.run([...args, '--', 'cat'], { env });
      t.same([run.status, cause.test(run.stderr), worksOf(run)], [125, true, 0], run.stderr);
      t.notMatch(run.stderr + JSON.stringify(run.events), secrets);
    }
    const script = '[ -n "$AWS_SECRET_ACCESS_KEY$AWS_SESSION_TOKEN" ]; cat; [ $GANGSAW_START = 0 ]';
    await box.run([
      `${url}/a`,
      '--split',
      '--retries',
      '0',
      '--range-size',
      '4',
      '-o',
      `${url}/b`,
      '-c',
      script,
    ]);
    const journal = box.read(`cache/gangsaw/s3/${kept(box).find((name) => name.endsWith('journal'))}`);
    t.match(journal, /AWS_SECRET_ACCESS_KEY/, 'the journal knows of the variable');
    t.notMatch(journal, secrets);
  },
);

s3Test('an object that changes during the run fails it', { a: NUMBERS }, async (t, box, { url, put }) => {
  const script = 'touch started; until [ -e go ]; do sleep 0.02; done; cat';
  const run = box.start([`${url}/a`, '--split', '-j1', '--range-size', '100k', '-o', 'out', '-c', script]);
  await until(() => box.read('started') !== undefined);
  await put('a', NUMBERS.replace('1', '2'));
  box.write('go', '');
  await run.finish();
  t.same(
    [run.status, /it changed on the server during the run/.test(run.stderr), box.read('out')],
    [125, true, undefined],
  );
});

s3Test(
  'a run outlasts failed requests, and a restart of the server',
  { a: NUMBERS },
  async (t, box, { url, read, uploads }) => {
    const restarts = new Map();
    let requests = 0;
    await proxy(t, box, ({ method }, response) => {
      if (++requests > 8 && !restarts.has(method) && ['GET', 'PUT'].includes(method))
        restarts.set(method, swift.restart(300));
      if (requests % 7 === 2) response.writeHead(503).end('<Error><Code>SlowDown</Code></Error>');
      else if (requests % 7 === 4) response.writeHead(502).end('<html>Bad gateway');
      else if (requests % 7 === 6) response.destroy();
      else return false;
      return true;
    });
    const run = await box.run([`${url}/a`, '-o', `${url}/b`, ...LARGE]);
    await Promise.all(restarts.values());
    t.same([run.status, run.stderr, restarts.size], [0, '', 2]);
    t.ok((await read('b')).toString() === LARGE_OUTPUT);
    t.ok((await uploads()).length <= 1, 'only the check of the right to write may have been left');
  },
);

s3Test(
  'an output appears whole or not at all, and a resume only uploads it',
  { b: 'old' },
  async (t, box, { url, read, uploads }) => {
    box.write('a', NUMBERS);
    let onSecondPart;
    await proxy(
      t,
      box,
      (incoming, response) => /partNumber=2/.test(incoming.url) && onSecondPart?.(response),
    );
    const args = ['a', '-o', `${url}/b`, '--resume', ...LARGE];
    onSecondPart = (response) => response.writeHead(403).end('<Error><Code>AccessDenied</Code></Error>');
    const denied = await box.run(args);
    t.match(denied.stderr, /cannot write s3:.*access is denied.*kept in .*for --resume/);
    for (const signal of ['SIGINT', 'SIGKILL']) {
      const stopped = box.start(args);
      onSecondPart = () => (kill(stopped.pid, signal), true);
      await stopped.finish();
      t.equal((await uploads()).length, signal === 'SIGKILL' ? 1 : 0, `the uploads that ${signal} leaves`);
    }
    t.same([denied.status, (await read('b')).toString()], [125, 'old']);
    onSecondPart = undefined;
    const resumed = await box.run(args);
    t.same([resumed.status, worksOf(resumed), await uploads(), kept(box)], [0, 0, [], []]);
    t.ok((await read('b')).toString() === LARGE_OUTPUT);
    await box.run(['-o', `${url}/b`, '--', 'cat'], { stdin: '' });
    t.equal((await read('b')).length, LARGE_OUTPUT.length, 'a run with no input leaves it');
  },
);

s3Test(
  '--output-dir skips the objects that are finished',
  { 'in/a.gz': seq(3), 'in/x/b': seq(2) },
  async (t, box, { url, put, read }) => {
    const args = [`${url}/in/`, '--output-dir', `${url}/in/out`, '--resume', '--', 'sed', 's/$/!/'];
    t.equal((await box.run(args)).all('job-ended').length, 2);
    t.equal(gunzipSync(await read('in/out/a.gz')).toString(), '1!\n2!\n3!\n');
    t.equal(worksOf(await box.run(args)), 0, 'again');
    await put('in/out/x/b', 'changed');
    const redone = (await box.run(args)).all('work-done').map(({ id }) => id);
    t.equal(new Set(redone).size, 1, 'after a change to one');
    t.equal((await read('in/out/x/b')).toString(), '1!\n2!\n');
  },
);

s3Test('an agent fetches for itself where it has credentials', { a: NUMBERS }, async (t, box, { url }) => {
  for (const [env, fetches] of [
    [{}, true],
    [{ AWS_ACCESS_KEY_ID: '' }, false],
  ]) {
    const cluster = await Cluster.start(box);
    try {
      await cluster.addAgents({ a: 2 }, { env });
      const monitor = await cluster.redis.monitor();
      let commands = '';
      monitor.on('monitor', (_, words) => (commands += words.join(' ').slice(0, 100_000)));
      const run = await box.run([`${url}/a`, ...cluster.flags, '--', 'grep', '77777']);
      monitor.disconnect();
      t.equal(
        run.stdout,
        lines(NUMBERS)
          .filter((line) => line.includes('77777'))
          .join('\n') + '\n',
      );
      t.equal((await cluster.bytesCarried()) < NUMBERS.length / 2, fetches, 'what Redis has carried');
      t.ok(commands.length > 1000 && !commands.includes(SECRET_KEY) && !commands.includes(ACCESS_KEY));
    } finally {
      await cluster.stop();
    }
  }
});
