import { once } from 'node:events';
import { createRequire } from 'node:module';
import { connect, createServer } from 'node:net';
import { Cipher } from '../../dist/lib/src/cluster/wire/cipher.js';
import { kill, until } from './box.js';

export const SECRET = 'a secret for the tests';

/** A worker's command that waits until the test writes this file. */
export const waitFor = (file) => `until [ -e $SHARED/${file} ]; do sleep 0.02; done`;
export const WAIT = waitFor('go');

/**
 * A worker's command that reads a little, waits, and reads the rest.
 * It makes `ended` if it sees its input end.
 */
export const PAUSING = `dd bs=1 count=2 status=none; ${WAIT}; cat; touch $SHARED/ended`;

/** The run ended with status 0 and this output, and with no stderr unless a pattern for it is given. */
export function assertOutput(t, run, expected, stderr = /^$/) {
  t.equal(run.status, 0, 'the run succeeds');
  // On a busy machine, any agent may be late.
  const said = stderr.test(run.stderr)
    ? run.stderr
    : run.stderr.replace(/^gangsaw: waiting for an agent.*\n/, '');
  t.match(said, stderr, 'its stderr is as expected');
  const actual = run.stdout;
  // A diff of megabytes would take minutes, so only the place of the first difference is compared.
  let same = actual === expected ? expected.length : 0;
  while (same < expected.length && actual[same] === expected[same]) same++;
  t.equal(actual.slice(same, same + 80), expected.slice(same, same + 80), `its output is right at ${same}`);
}

export function assertSameAsLocal(t, remote, local, what) {
  t.ok(remote.stdout === local.stdout, `${what}: the local run's output`);
  t.equal(remote.status, local.status, `${what}: the local run's status`);
  t.equal(remote.stderr, local.stderr, `${what}: the local run's stderr`);
}

export function assertFailure(t, run, status, stderr) {
  t.equal(run.status, status, `the status goes with ${stderr}`);
  t.match(run.stderr, stderr, 'the message names the cause');
}

/** A test's body, for a large file `f`: one of two running works is trimmed when the count falls to 1. */
export async function trimsWhenCountFalls(t, box, cluster) {
  const input = box.read('f');
  const script = `${WAIT}; tee -a $SHARED/seen.$$`;
  const run = box.start([...cluster.flags, '--retries', '0', '--range-size', '9M', '-c', script]);
  run.send('f\n2\n');
  await until(() => run.running.length === 2);
  run.send('1\n');
  await until(() => run.all('resplit').length === 1);
  box.write('go', '');
  assertOutput(t, await run.finish(), input);
  t.equal((await box.sh('cat seen.* | wc -c')).stdout, `${input.length}\n`, 'no record is given out twice');
}

export async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

/** A real Redis on a free loopback port, and agents on it, all started from a sandbox. */
export class Cluster {
  agents = [];
  /** For every agent that is added. */
  agentFlags = [];
  #proxies = [];

  /** `extra` gives further arguments for the server, from its port. */
  static async start(box, extra = () => []) {
    const cluster = new Cluster();
    const port = await freePort();
    box.env.GANGSAW_SECRET = SECRET;
    await Object.assign(cluster, { box, port, url: `redis://127.0.0.1:${port}` }).startServer(extra(port));
    return cluster;
  }

  async startServer(args = []) {
    this.server = this.box.spawn('redis-server', [
      '--port',
      this.port,
      '--bind',
      '127.0.0.1',
      '--save',
      '',
      '--set-proc-title',
      'no',
      ...args,
    ]);
    await until(() => this.server.stdout.includes('Ready to accept'), 'Redis to start');
  }

  /** Kills Redis, and starts it again on the same port. */
  async restartServer(args) {
    kill(this.server.pid);
    await this.server.ended;
    await this.startServer(args);
  }

  /** Listens on a loopback port until the cluster stops, and gives the port. */
  async startProxy(onConnection) {
    const proxy = createServer(onConnection);
    this.#proxies.push(proxy);
    await once(proxy.listen(0, '127.0.0.1'), 'listening');
    return proxy.address().port;
  }

  /**
   * Joins a socket to Redis.
   * `filter` gives what to pass on of each answer, or nothing to break the connection.
   */
  forward(socket, filter = (answer) => answer) {
    const upstream = connect(this.port, '127.0.0.1');
    socket.on('error', () => {}).on('close', () => upstream.destroy());
    upstream.on('error', () => {}).on('close', () => socket.destroy());
    upstream.on('data', (answer) => {
      const passed = filter(answer);
      if (passed === undefined) socket.destroy();
      else socket.write(passed);
    });
    socket.pipe(upstream);
  }

  /** Waits until a client's stream holds a reply of this kind, and gives the stream's key. */
  keyWithReply(kind) {
    return until(async () => {
      const [key] = await this.redis.keys('gangsaw:*:replies');
      const entries = key ? await this.redis.xrange(key, '-', '+') : [];
      const replies = entries.flatMap(([, fields]) => new Cipher(SECRET).open(key, fields[1]).replies);
      return replies.some((reply) => reply.kind === kind) && key;
    }, `a reply of the kind ${kind}`);
  }

  /**
   * The input of each work that is in Redis, with its chunks in order. A chunk's bytes are sealed.
   */
  async inputs() {
    const read = async (key) => {
      const fields = Object.entries(await this.redis.hgetallBuffer(key));
      const chunks = fields.map(([offset, bytes]) => ({ offset, bytes }));
      return { key, chunks: chunks.sort((one, other) => one.offset - other.offset) };
    };
    const keys = await this.redis.keys('gangsaw:*:input:*');
    return Promise.all(keys.map(read));
  }

  inputWithChunks(count) {
    const find = async () => (await this.inputs()).find(({ chunks }) => chunks.length === count);
    return until(find, `an input with ${count} chunks in Redis`);
  }

  /** All that Redis has received and sent so far. */
  async bytesCarried() {
    const counts = (await this.redis.info('stats')).matchAll(/total_net_(?:in|out)put_bytes:(\d+)/g);
    return [...counts].reduce((sum, [, bytes]) => sum + Number(bytes), 0);
  }

  /** The key and the presence of the one client, once it has joined. */
  async client() {
    for (const key of await this.redis.keys('gangsaw:presence:*')) {
      const presence = new Cipher(SECRET).open(`presence ${key.split(':')[2]}`, await this.redis.get(key));
      if (presence?.role === 'client') return { key, ...presence };
    }
    return undefined;
  }

  get flags() {
    return ['--cluster', this.url];
  }

  get redis() {
    // It takes a while to load, and many files want only this module's assertions.
    const { Redis } = createRequire(import.meta.url)('ioredis');
    return (this.connection ??= new Redis(this.url).on('error', () => {}));
  }

  /** Starts an agent for each of `{ name: slots }`, in a directory of its own, and waits for them. */
  async addAgents(slotsByName, { flags = [], env } = {}) {
    const added = Object.entries(slotsByName).map(([name, slots]) => {
      this.box.write(`agents/${name}/.keep`, '');
      const options = {
        events: false,
        cwd: this.box.path(`agents/${name}`),
        env: { GANGSAW_CLUSTER: this.url, AGENT: name, SHARED: this.box.dir, ...env },
      };
      return Object.assign(
        this.box.start(
          ['agent', '--slots', `${slots}`, '--name', name, ...this.agentFlags, ...flags],
          options,
        ),
        { name },
      );
    });
    this.agents.push(...added);
    await until(() => added.every(({ stderr }) => stderr.includes('is ready')), 'the agents to start');
    return added;
  }

  async status() {
    return JSON.parse(
      (await this.box.run(['cluster', 'status', '--json', ...this.flags], { events: false })).stdout,
    );
  }

  async stop() {
    this.connection?.disconnect();
    for (const proxy of this.#proxies) proxy.close();
    for (const { child } of [...this.agents, this.server])
      if (child.exitCode === null && child.signalCode === null) kill(child.pid);
    await Promise.all([...this.agents, this.server].map(({ ended }) => ended));
  }
}
