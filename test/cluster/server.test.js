// What a cluster asks of its Redis: TLS, permissions and a version.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer as createTlsServer } from 'node:tls';
import { REQUIRED_CALLS } from '../../dist/lib/src/cluster/wire/server-checks.js';
import { Cluster, WAIT, assertFailure, assertOutput, freePort } from '../support/cluster.js';
import { seq, test, until } from '../support/sandbox.js';
import { throughRedisTest } from '../support/through-redis.js';

const makeCertificate = (box, name) =>
  box.sh(
    'openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout key -out cert ' +
      `-subj /CN=test -addext subjectAltName=${name}`,
  );

/** Makes the user `u` with these ACL rules, and gives the flags that connect as that user. */
async function asUser(cluster, ...rules) {
  await cluster.redis.acl('SETUSER', 'u', 'reset', 'on', '>pw', ...rules);
  return ['--cluster', `redis://u:pw@127.0.0.1:${cluster.port}`];
}

/** Runs a client and an agent, both of which must refuse this Redis. */
async function assertBothRefuse(t, box, flags, message) {
  for (const args of [['f'], ['agent']]) {
    const run = box.start([...args, ...flags], { events: false });
    await until(() => run.status !== undefined || /is ready|waiting for an agent/.test(run.stderr));
    run.child.kill();
    assertFailure(t, await run.ended, 125, message);
  }
}

throughRedisTest(
  'rediss:// means TLS however it is typed, with SNI',
  { f: seq(9) },
  {},
  async (t, box, cluster) => {
    await makeCertificate(box, 'DNS:localhost');
    box.env.NODE_EXTRA_CA_CERTS = box.path('cert');
    const serverNames = new Set();
    const credentials = { key: readFileSync(box.path('key')), cert: readFileSync(box.path('cert')) };
    const proxy = createTlsServer(credentials, (socket) => {
      serverNames.add(socket.servername);
      cluster.forward(socket);
    });
    await once(proxy.listen(0, 'localhost'), 'listening');
    t.teardown(() => proxy.close());
    const host = `localhost:${proxy.address().port}`;
    for (const url of [
      `REDISS://${host}`,
      `Rediss://${host}/0`,
      ` rediss://${host}`,
      `rediss://${host}?tls=`,
    ]) {
      const run = await box.run(['cluster', 'status', '--cluster', url], { events: false });
      t.equal(run.stderr, '', `${url} connects`);
    }
    const flags = ['--cluster', `REDISS://${host}`];
    await cluster.addAgents({ a: 1 }, { flags });
    assertOutput(t, await box.run(['f', ...flags, '--', 'cat']), seq(9));
    t.same([...serverNames], ['localhost'], "every connection sent the host's name");
  },
);

throughRedisTest(
  'a user without @dangerous can do everything',
  { f: seq(9) },
  {},
  async (t, box, cluster) => {
    const flags = await asUser(cluster, '~gangsaw:*', '+@all', '-@dangerous');
    const [agent] = await cluster.addAgents({ a: 1 }, { flags });
    assertOutput(t, await box.run(['f', ...flags, '--terminate', '--', 'cat']), seq(9));
    await agent.ended;
    t.match(agent.stderr, /^[^\n]*is ready[^\n]*\n[^\n]*is terminating\n$/, 'the agent says nothing else');
  },
);

throughRedisTest(
  'the commands that are checked are enough',
  { f: seq(100_000) },
  {},
  async (t, box, cluster) => {
    const commands = REQUIRED_CALLS.map((call) => `+${call.split(' ')[0]}`);
    const flags = await asUser(cluster, '~gangsaw:*', '+ping', '+multi', '+exec', '+discard', ...commands);
    await cluster.addAgents({ a: 2 }, { flags });
    const run = box.start([...flags, '--range-size', '300k', '--terminate', '-c', `${WAIT}; cat`]);
    run.send('f\n2\n');
    await until(() => run.running.length === 2);
    run.send('1\n');
    await until(() => run.all('resplit').length === 1);
    // Another client's works wait on the first agent's queue, and are moved once a second agent has joined.
    const other = box.start(['f', ...flags, '--', 'cat']);
    await until(async () => (await cluster.redis.keys('gangsaw:*:wait')).length > 0);
    await cluster.addAgents({ b: 2 }, { flags });
    assertOutput(t, await other.ended, seq(100_000));
    box.write('go', '');
    assertOutput(t, await run.finish(), seq(100_000));
    const log = await cluster.redis.acl('LOG', 1000);
    const denied = log.map((entry) => entry[entry.indexOf('object') + 1]);
    t.same(
      denied.filter((command) => !/^(info|client)/.test(command)),
      [],
      'only optional commands were denied',
    );
  },
);

throughRedisTest('a missing permission is named at the start', { f: seq(9) }, {}, async (t, box, cluster) => {
  for (const [rules, message] of [
    ['~* +@all -@blocking', /lacks a permission \(it may not use BZPOPMIN, XREAD\)/],
    ['~* +@all -@scripting', /lacks a permission \(it may not use EVAL, EVALSHA\)/],
    ['~* +@all -rpoplpush', /lacks a permission \(it may not use RPOPLPUSH\)/],
    ['~* +@all -exec', /lacks a permission .*exec/],
    ['~other:* +@all', /lacks a permission \(it may not use the keys gangsaw:\*\)/],
  ]) {
    await assertBothRefuse(t, box, await asUser(cluster, ...rules.split(' ')), message);
  }
});

throughRedisTest(
  'a permission that is withdrawn later is named too',
  { f: seq(9) },
  {},
  async (t, box, cluster) => {
    const flags = await asUser(cluster, '~*', '+@all');
    const [agent] = await cluster.addAgents({ a: 2 }, { flags });
    const run = box.start([...flags, '--', 'cat']);
    run.send('f\n');
    await until(() => run.stdout === seq(9));
    await cluster.redis.acl('SETUSER', 'u', '-@blocking');
    assertFailure(t, await run.ended, 125, /lacks a permission .*xread/);
    assertFailure(t, await agent.ended, 125, /lacks a permission .*bzpopmin/);
  },
);

throughRedisTest('a Redis older than 6.2 is refused', { f: seq(9) }, {}, async (t, box, cluster) => {
  const [, version] = /redis_version:(\S+)/.exec(await cluster.redis.info('server'));
  const older = '6.0.'.padEnd(version.length, '1');
  const port = await cluster.startProxy((socket) =>
    cluster.forward(socket, (answer) => answer.toString().replaceAll(version, older)),
  );
  const message = new RegExp(`is version ${older}, and a cluster needs 6.2 or later`);
  await asUser(cluster, '~*', '+@all', '-@dangerous');
  for (const user of ['', 'u:pw@'])
    await assertBothRefuse(t, box, ['--cluster', `redis://${user}127.0.0.1:${port}`], message);
});

test('TLS and a password work, and the password is never shown', { f: seq(9) }, async (t, box) => {
  await makeCertificate(box, 'IP:127.0.0.1');
  const cluster = await Cluster.start(box, (port) =>
    [
      `--port 0 --tls-port ${port} --tls-cert-file cert --tls-key-file key`,
      '--tls-auth-clients no --requirepass hunter2',
    ].flatMap((words) => words.split(' ')),
  );
  try {
    cluster.url = `rediss://:hunter2@127.0.0.1:${cluster.port}`;
    const untrusted = await box.run(['f', ...cluster.flags]);
    assertFailure(t, untrusted, 125, /certificate/);
    box.env.NODE_EXTRA_CA_CERTS = box.path('cert');
    const [agent] = await cluster.addAgents({ a: 1 });
    const run = await box.run(['f', ...cluster.flags, '--', 'cat']);
    assertOutput(t, run, seq(9));
    const wrong = await box.run(['f', '--cluster', cluster.url.replace('hunter2', 'hunter2x')]);
    assertFailure(t, wrong, 125, /WRONGPASS/);
    const down = await box.run(['f', '--cluster', `redis://:hunter2@127.0.0.1:${await freePort()}`]);
    assertFailure(
      t,
      down,
      125,
      /^gangsaw: cannot reach the cluster at redis:\/\/[\d.:]+: connection refused\n$/,
    );
    const listing = await box.sh('gangsaw ps');
    const misspelt = await box.run(['f', `--clustr=${cluster.url}`]);
    for (const [name, shown] of Object.entries({ agent, run, wrong, down, listing, misspelt })) {
      const text = shown.stdout + shown.stderr + JSON.stringify(shown.events);
      t.notMatch(text, /hunter2|a secret for/, `${name} shows no password or secret`);
    }
  } finally {
    await cluster.stop();
  }
});

throughRedisTest(
  'a Redis that evicts or is full is named as the cause',
  { f: seq(9), big: seq(2_000_000) },
  { a: 1 },
  async (t, box, cluster) => {
    await cluster.redis.config('SET', 'maxmemory-policy', 'allkeys-lru');
    await assertBothRefuse(t, box, cluster.flags, /^gangsaw: Redis at \S+ is set to evict keys[^\n]*\n$/);
    await cluster.redis.config('SET', 'maxmemory-policy', 'noeviction', 'maxmemory', '6mb');
    const tooBig = await box.run(['big', '--range-size', '9M', ...cluster.flags, '--', 'cat']);
    assertFailure(t, tooBig, 125, /Redis at \S+ is full/);
    await cluster.redis.config('SET', 'maxmemory', '1');
    await assertBothRefuse(t, box, cluster.flags, /^gangsaw: Redis at \S+ is full[^\n]*\n$/);
    assertFailure(t, await box.run(['f', '--cluster', `${cluster.url}/99`]), 125, /DB index/);
  },
);
