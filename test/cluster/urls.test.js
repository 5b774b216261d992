// Agents that fetch their own ranges of a URL.
import { WAIT, assertFailure, assertOutput } from '../support/cluster.js';
import { clusterTest, kill, seq, until } from '../support/sandbox.js';
import { objectServer, startNginx } from '../support/servers.js';

const BIG = seq(3_000_000);
const SMALL = seq(700_000);

clusterTest(
  'agents fetch from nginx, and the output is exact with an agent killed and nginx restarted',
  { f: BIG },
  { a: 1, b: 1 },
  async (t, box, cluster) => {
    const nginx = await startNginx(box);
    try {
      const args = [`${nginx.url}/f`, ...cluster.flags];
      const before = await cluster.bytesCarried();
      assertOutput(
        t,
        await box.run([...args, '--', 'grep', '-c', '7']),
        (await box.sh('grep -c 7 f')).stdout,
      );
      t.ok((await cluster.bytesCarried()) - before < BIG.length / 100, 'Redis carries under 1% of the bytes');

      const run = box.start([...args, '--split', '--range-size', '9M', '-c', `${WAIT}; cat`]);
      await until(() => run.running.length === 2);
      await nginx.stop();
      kill(cluster.agents[0].pid);
      box.write('go', '');
      await until(() => run.all('work-failed').length > 0);
      await nginx.start();
      assertOutput(t, await run.ended, BIG, /agent a died/);
    } finally {
      await nginx.stop();
    }
  },
);

clusterTest(
  "a presigned URL's query reaches no worker, message or event",
  {},
  { a: 1 },
  async (t, box, cluster) => {
    const isRefused = ({ request, response, start, store }) => {
      const refuses = request.method !== 'GET' || !request.url.endsWith('?sig=s3cret');
      return (refuses || (store.hasExpired && start === 2 ** 21)) && response.writeHead(403).end();
    };
    const store = await objectServer(t, SMALL, { intercept: isRefused });
    const args = [`${store.url}/f?sig=s3cret`, ...cluster.flags, '--split', '--range-size', '1G'];
    const run = await box.run([...args, '-c', 'cat >/dev/null; printenv']);
    t.match(run.stdout, `GANGSAW_FILE=${store.url}/f\n`, 'the worker is told the URL without its query');
    store.hasExpired = true;
    const expired = await box.run([...args, '--', 'cat']);
    assertFailure(t, expired, 125, /403/);
    const shown = [run, expired].map(
      ({ stdout, stderr, events }) => stdout + stderr + JSON.stringify(events),
    );
    t.notMatch(shown.join() + cluster.agents[0].stderr, 's3cret', 'the query is nowhere');
  },
);

clusterTest('an agent meets a server that misbehaves', {}, { a: 1 }, async (t, box, cluster) => {
  /** Only an agent asks for the third MiB. */
  const runWith = async (misbehave) => {
    const intercept = (exchange) => exchange.start === 2 ** 21 && misbehave(exchange);
    const store = await objectServer(t, SMALL, { intercept });
    return box.run([`${store.url}/f`, ...cluster.flags, '--range-size', '1G', '--', 'cat']);
  };
  const statuses = [429, 503];
  const busy = await runWith(
    ({ response }) => statuses.length > 0 && response.writeHead(statuses.pop()).end(),
  );
  assertOutput(t, busy, SMALL);
  t.same(statuses, [], 'both refusals were met');
  assertFailure(t, await runWith(({ store }) => void (store.etag = '"2"')), 125, /changed on the server/);
  assertFailure(t, await runWith(({ response }) => response.writeHead(404).end()), 125, /404/);
  const whole = await runWith(({ response }) => response.writeHead(200, { etag: '"1"' }).end(SMALL));
  assertFailure(t, whole, 125, /with the whole body/);
});

clusterTest(
  'an agent that finds another object gets the bytes through Redis',
  {},
  {},
  async (t, box, cluster) => {
    const other = Buffer.from(SMALL.replace('1\n', 'x\n'));
    const isAgentsProbe = ({ request, store }) => store.hasAgent && request.headers.range === 'bytes=0-16383';
    const intercept = (exchange) => {
      if (!isAgentsProbe(exchange)) return false;
      const headers = { etag: '"1"', 'content-range': `bytes 0-16383/${other.length}` };
      return exchange.response.writeHead(206, headers).end(other.subarray(0, 16_384));
    };
    const store = await objectServer(t, SMALL, { intercept });
    const run = box.start([`${store.url}/f`, ...cluster.flags, '--retries', '0', '--', 'cat']);
    await until(() => run.stderr.includes('waiting for an agent'));
    store.hasAgent = true;
    await cluster.addAgents({ a: 1 });
    assertOutput(t, await run.ended, SMALL, /^[^\n]*waiting for an agent[^\n]*\n$/);
    t.ok(
      (await cluster.bytesCarried()) > 4 * SMALL.length,
      'the input went through Redis, as well as the output',
    );
  },
);
