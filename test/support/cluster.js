import { once } from 'node:events';
import { createServer } from 'node:net';
import { Redis } from 'ioredis';
import { kill, until } from './box.js';

export const SECRET = 'a secret for the tests';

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

  get flags() {
    return ['--cluster', this.url];
  }

  get redis() {
    return (this.connection ??= new Redis(this.url));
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
        this.box.start(['agent', '--slots', `${slots}`, '--name', name, ...flags], options),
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
    for (const { child } of [...this.agents, this.server])
      if (child.exitCode === null && child.signalCode === null) kill(child.pid);
    await Promise.all([...this.agents, this.server].map(({ ended }) => ended));
  }
}
