import { readFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { Manager } from 'gangsaw';
import { seq, test, until } from '../support/sandbox.js';
import { assertCopied, objectServer, startNginx } from '../support/servers.js';

const MiB = 1024 * 1024;
const TEXT = seq(500_000);
const OTHER_TEXT = TEXT.replaceAll('1', '2');
const CAT = ['--range-size', '700k', '--', 'cat'];

const TABLE = `id,text\n${'1,"a\nb"\n'.repeat(20_000)}`;
const FILES = { f: TEXT, 'f.gz': gzipSync(TEXT), empty: '', one: 'x', 't.csv': TABLE };

test('files on nginx', FILES, async (t, box) => {
  const nginx = await startNginx(box, 'location /moved { return 302 /f; }');
  for (const name of ['f', 'f.gz', 'moved']) {
    const run = await box.run([`${nginx.url}/${name}`, ...CAT]);
    assertCopied(t, run, TEXT, name);
    t.equal(run.all('work-done').length, 5, `${name}: the works`);
  }
  const tiny = await box.run([`${nginx.url}/empty`, `${nginx.url}/one`, ...CAT]);
  t.match(tiny, { status: 0, stdout: /^x$/ }, 'an empty file and one of a byte');
  const table = await box.run([
    `${nginx.url}/t.csv?a=b.c`,
    '--range-size=20k',
    '--merge=concat',
    '--',
    'cat',
  ]);
  t.ok(table.stdout === TABLE, 'a table');
  const cuts = table.all('work-done').map(({ end }) => end % 8);
  t.same(new Set(cuts), new Set([0]), 'is cut between its rows, as its name asks');
  assertCopied(t, await box.run(CAT, { stdin: `${nginx.url}/f\n` }), TEXT, 'a directive');
  const json = JSON.stringify({ path: `${nginx.url}/f` });
  assertCopied(t, await box.run(CAT, { stdin: json }), TEXT, 'a JSON directive');
  const missing = await box.run([`${nginx.url}/none`, ...CAT]);
  t.match(missing, { status: 125, stderr: /\/none: the server answered 404 Not Found/ }, 'a missing file');
  await nginx.stop();
});

test('https', { f: TEXT }, async (t, box) => {
  await box.sh(`openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert \
    -subj /CN=test -addext subjectAltName=IP:127.0.0.1`);
  const nginx = await startNginx(box, `ssl_certificate ${box.dir}/cert; ssl_certificate_key ${box.dir}/key;`);
  const args = [`${nginx.url}/f`, ...CAT];
  assertCopied(
    t,
    await box.run(args, { env: { NODE_EXTRA_CA_CERTS: box.path('cert') } }),
    TEXT,
    'a trusted server',
  );
  t.match(await box.run(args), { status: 125, stderr: /self.signed certificate/ }, 'one that is not');
  const plain = await objectServer(t, TEXT);
  const run = await box.run([`${plain.url.replace('http', 'https')}/f`, ...CAT]);
  t.match(run, { status: 125, stderr: /TLS handshake failed/ }, 'a server that has no TLS');
  await nginx.stop();
});

test('nginx is restarted during a run', { f: TEXT }, async (t, box) => {
  const nginx = await startNginx(box, 'limit_rate 2m;');
  const run = box.start([`${nginx.url}/f`, '-j1', ...CAT]);
  await until(() => run.all('work-started').length > 0);
  await nginx.stop();
  await nginx.start();
  assertCopied(t, await run.finish(), TEXT, 'the run');
  await nginx.stop();
});

test('a broken connection is taken up where it broke', {}, async (t, box) => {
  const server = await objectServer(t, TEXT, {
    intercept: ({ start, breakAfter }) => start === MiB && breakAfter(1000),
  });
  assertCopied(t, await box.run([`${server.url}/f`, ...CAT]), TEXT, 'the run');
  const ranges = server.requests.map(({ headers }) => headers.range);
  t.ok(ranges.includes(`bytes=${MiB + 1000}-${2 * MiB - 1}`), 'the rest of the range is asked for');
  t.same(new Set(server.requests.map(({ method }) => method)), new Set(['GET']), 'only GET is used');
});

test('a server with no ranges is read as a stream', {}, async (t, box) => {
  const breaksOnce = (nextBody) => ({
    ranges: false,
    etag: null,
    intercept: ({ store, breakAfter }) => {
      store.body = Buffer.from(nextBody);
      return store.requests.length === 1 && breakAfter(MiB);
    },
  });
  const same = await objectServer(t, TEXT, breaksOnce(TEXT));
  assertCopied(t, await box.run([`${same.url}/f`, ...CAT]), TEXT, 'after a break');
  const changed = await objectServer(t, TEXT, breaksOnce(OTHER_TEXT));
  t.match(
    await box.run([`${changed.url}/f`, ...CAT]),
    { status: 125, stderr: /it changed on the server during the run: its content/ },
    'other bytes after a break',
  );
  const encoded = await objectServer(t, '', {
    intercept: ({ response }) => response.writeHead(200, { 'content-encoding': 'gzip' }).end(FILES['f.gz']),
  });
  assertCopied(t, await box.run([`${encoded.url}/f`, ...CAT]), TEXT, 'a content encoding');
});

test('a server that misbehaves', {}, async (t, box) => {
  const runWith = async (intercept) =>
    box.run([`${(await objectServer(t, TEXT, { intercept })).url}/f`, ...CAT]);
  const late = (answer) => (exchange) => exchange.start >= 2 * MiB && answer(exchange);
  const firstBytes =
    (contentRange) =>
    ({ response }) =>
      response.writeHead(206, { etag: '"1"', 'content-range': contentRange }).end(TEXT.slice(0, 8192));
  const failures = [
    [/its ETag is no longer the same/, ({ store }) => void (store.etag = '"2"')],
    [/its length is no longer the same/, firstBytes('bytes 0-8191/8192')],
    [/a range with other bytes/, firstBytes(`bytes 0-8191/${TEXT.length}`)],
    [/a range with the whole body/, ({ response }) => response.writeHead(200, { etag: '"1"' }).end(TEXT)],
    [/403 Forbidden; if the URL is signed/, ({ response }) => response.writeHead(403).end()],
  ];
  for (const [stderr, answer] of failures)
    t.match(await runWith(late(answer)), { status: 125, stderr }, stderr.source);
  const liar = firstBytes(`bytes 8192-16383/${TEXT.length}`);
  assertCopied(
    t,
    await runWith((exchange) => exchange.start === 8192 && liar(exchange)),
    TEXT,
    'false ranges',
  );
  const statuses = [429, 503, 500];
  const busy = late(({ response }) => statuses.length > 0 && response.writeHead(statuses.pop()).end());
  assertCopied(t, await runWith(busy), TEXT, 'a busy server');
  t.same(statuses, [], 'which was asked again each time');
});

test('a resume with a newly signed URL, whose secrets reach nothing', {}, async (t, box) => {
  const server = await objectServer(t, TEXT);
  const signed = (signature) => `${server.url.replace('//', '//me:SECRET%40@')}/f?sig=SECRET${signature}`;
  const script =
    'env >>seen; cat /proc/$PPID/cmdline >>seen; gangsaw ps >>seen; ' +
    'tee in | cat; ! grep -qx 400000 in || test -e mended';
  const args = [
    '-j1',
    '--retries=0',
    '--range-size=2M',
    '--merge=concat',
    '-o',
    'out',
    '--resume',
    '-c',
    script,
  ];
  const failed = await box.run([signed(1), ...args]);
  t.match(failed.stderr, `${server.url}/f lines`, 'the message names the URL');
  t.match(box.read('seen'), `GANGSAW_FILE=${server.url}/f\n`, 'as does the variable');
  const shown = {
    stderr: failed.stderr,
    events: JSON.stringify(failed.events),
    journal: box.read('out.gangsaw-journal'),
    worker: box.read('seen'),
  };
  for (const [where, text] of Object.entries(shown)) t.notMatch(text, /SECRET/, `no secret in: ${where}`);
  t.equal(server.requests[0].headers.authorization, `Basic ${btoa('me:SECRET@')}`, 'the password is sent');
  t.equal(server.requests[0].url, '/f?sig=SECRET1', 'and the query');
  box.write('mended', '');
  server.etag = '"2"';
  t.match(await box.run([signed(2), ...args]), { status: 2, stderr: /has changed/ }, 'another version');
  server.etag = '"1"';
  const resumed = await box.run([signed(3), ...args]);
  t.equal(resumed.all('work-done').length, 1, 'only the rest runs');
  t.ok(box.read('out') === TEXT, 'the output');
  const invalid = await box.run(['http://me:SEC/RET@127.0.0.1:1/f?SECRET', ...CAT]);
  t.equal(invalid.stderr, 'gangsaw: http://127.0.0.1:1/f: it is not a valid URL\n', 'an invalid URL');
});

test('a URL in a flow', {}, async (t, box) => {
  const server = await objectServer(t, TEXT);
  const runFlow = (signature) => {
    const settings = { path: `${server.url}/f?SECRET${signature}`, command: ['cat'], output: 'out' };
    box.write('flow', `a:split:${JSON.stringify(settings)}\nb:exec:{"command":"false","after":"a"}\n`);
    return box.run(['flow', 'flow', '--resume']);
  };
  await runFlow(1);
  t.ok(box.read('out') === TEXT, "the flow's output");
  for (const name of box.list().filter((file) => file.startsWith('flow.')))
    t.notMatch(readFileSync(box.path(name), 'utf8'), /SECRET/, `no secret in ${name}`);
  const startedIds = (run) => run.all('job-started').map(({ id }) => id);
  t.same(startedIds(await runFlow(2)), ['b'], 'a new signature does not run the job again');
  server.etag = '"2"';
  t.same(startedIds(await runFlow(2)), ['a', 'b'], 'a new version does');
});

test('a job that waits for its server can be cancelled', {}, async (t) => {
  const silent = await objectServer(t, TEXT, { intercept: () => true });
  const manager = new Manager({ command: ['cat'] });
  const job = manager.submit(`${silent.url}/f?SECRET`);
  await until(() => silent.requests.length > 0);
  job.cancel();
  t.match(await job.summary, { status: 'cancelled', path: /\/f$/ }, 'a job that waits for its server');
  await until(() => silent.requests[0].socket.destroyed, 'its connection to close');
  await manager.close();
});

test("--dry-run and check keep a URL's secrets too", { a: TEXT }, async (t, box) => {
  const server = await objectServer(t, TEXT, {
    intercept: ({ request, response }) => request.url.startsWith('/none') && response.writeHead(404).end(),
  });
  const plan = await box.sh(`gangsaw --dry-run --as-one '${server.url}/f?SECRET' a -- cat`);
  t.equal(plan.stdout.split('\n')[0], `${server.url}/f and 1 more: split`, 'the plan');
  const check = await box.sh(`gangsaw check '${server.url}/none?SECRET' -- cat`);
  t.match(check.stderr, `gangsaw: ${server.url}/none: the server answered 404`, "check's message");
});
