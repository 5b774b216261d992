// OpenStack Swift on loopback: a real S3 server, which checks signatures.
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { tmpdir, userInfo } from 'node:os';
import { join } from 'node:path';
import * as sdk from '@aws-sdk/client-s3';
import { until } from './box.js';
import { freePort } from './cluster.js';

export const ACCESS_KEY = 'lab:writer';
export const SECRET_KEY = 'kept-out-of-every-log';
const STORES = ['account', 'container', 'object'];
const RINGS = `import sys
from swift.common.ring import RingBuilder
for name, port in zip(sys.argv[1::2], sys.argv[2::2]):
    builder = RingBuilder(2, 1, 1)
    builder.add_dev(dict(id=0, region=1, zone=1, ip="127.0.0.1", port=int(port), device="disk", weight=1))
    builder.rebalance()
    builder.get_ring().save(name + ".ring.gz")`;

export class Swift {
  #folder = mkdtempSync(join(tmpdir(), 'gs-swift-'));
  #ports = {};
  #servers = new Map();

  static async start() {
    const swift = new Swift();
    await swift.#setUp();
    return swift;
  }

  get url() {
    return `http://127.0.0.1:${this.#ports.proxy}`;
  }

  /** The variables for a gangsaw in this sandbox. With them, nothing asks another address for credentials. */
  envFor(box) {
    return {
      AWS_ENDPOINT_URL: this.url,
      AWS_ACCESS_KEY_ID: ACCESS_KEY,
      AWS_SECRET_ACCESS_KEY: SECRET_KEY,
      AWS_DEFAULT_REGION: 'us-east-1',
      AWS_EC2_METADATA_DISABLED: 'true',
      AWS_CONFIG_FILE: box.path('aws-config'),
      AWS_SHARED_CREDENTIALS_FILE: box.path('aws-credentials'),
      XDG_CACHE_HOME: box.path('cache'),
    };
  }

  /** One request, such as `ask('PutObject', { Bucket, Key, Body })`. */
  ask(name, input) {
    const Command = Reflect.get(sdk, `${name}Command`);
    return this.client.send(new Command(input));
  }

  /** Unset where there is no such object. */
  async read(Bucket, Key) {
    try {
      return Buffer.from(await (await this.ask('GetObject', { Bucket, Key })).Body.transformToByteArray());
    } catch (error) {
      if (error.name === 'NoSuchKey') return undefined;
      throw error;
    }
  }

  /** Kills the server that clients talk to, and starts it again after a while. */
  async restart(afterMs) {
    await this.#kill('proxy');
    await new Promise((resolve) => setTimeout(resolve, afterMs));
    await this.#startServer('proxy');
  }

  async stop() {
    this.client?.destroy();
    await Promise.all([...this.#servers.keys()].map((name) => this.#kill(name)));
    rmSync(this.#folder, { recursive: true, force: true });
  }

  async #setUp() {
    const folder = this.#folder;
    for (const name of ['memcached', 'proxy', ...STORES]) this.#ports[name] = await freePort();
    mkdirSync(join(folder, 'disk'));
    const rings = STORES.flatMap((name) => [name, `${this.#ports[name]}`]);
    const built = spawnSync('/usr/bin/python3', ['-c', RINGS, ...rings], { cwd: folder, encoding: 'utf8' });
    if (built.status !== 0) throw new Error(built.stderr);
    for (const name of STORES)
      this.#configure(name, `pipeline = ${name}-server\n[app:${name}-server]\nuse = egg:swift#${name}`);
    const filters = {
      cache: `memcache\nmemcache_servers = 127.0.0.1:${this.#ports.memcached}`,
      // A long listing then has several pages, as it has past 1,000 keys on AWS.
      s3api: 's3api\nmax_bucket_listing = 100',
      tempauth: `tempauth\nuser_lab_writer = ${SECRET_KEY} .admin\nuser_lab_guest = ${SECRET_KEY}`,
      bulk: 'bulk',
      slo: 'slo',
    };
    const sections = Object.entries(filters).map(
      ([name, rest]) => `[filter:${name}]\nuse = egg:swift#${rest}`,
    );
    const pipeline = `pipeline = ${Object.keys(filters).join(' ')} proxy-server`;
    this.#configure(
      'proxy',
      [
        pipeline,
        ...sections,
        '[app:proxy-server]\nuse = egg:swift#proxy\naccount_autocreate = true\nnode_timeout = 120\nconn_timeout = 30\nerror_suppression_interval = 0',
      ].join('\n'),
    );
    await Promise.all(Object.keys(this.#ports).map((name) => this.#startServer(name)));
    process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';
    this.client = new sdk.S3Client({
      endpoint: this.url,
      region: 'us-east-1',
      credentials: { accessKeyId: ACCESS_KEY, secretAccessKey: SECRET_KEY },
      requestChecksumCalculation: 'WHEN_REQUIRED',
      maxAttempts: 10,
    });
    delete process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED;
  }

  #configure(name, pipeline) {
    const settings = {
      bind_ip: '127.0.0.1',
      bind_port: this.#ports[name],
      // With no workers, a server is one process.
      workers: 0,
      user: userInfo().username,
      swift_dir: this.#folder,
      devices: this.#folder,
      mount_check: false,
      disable_fallocate: true,
      log_level: 'ERROR',
      log_address: join(this.#folder, 'no-syslog'),
    };
    const lines = Object.entries(settings).map(([key, value]) => `${key} = ${value}`);
    writeFileSync(
      join(this.#folder, `${name}.conf`),
      `[DEFAULT]\n${lines.join('\n')}\n[pipeline:main]\n${pipeline}\n`,
    );
  }

  async #startServer(name) {
    const port = this.#ports[name];
    const [program, ...args] =
      name === 'memcached'
        ? ['memcached', '-l', '127.0.0.1', '-p', `${port}`, '-U', '0', '-u', userInfo().username]
        : [`swift-${name}-server`, join(this.#folder, `${name}.conf`)];
    // Swift leaves its process group, so it is tied to this process by a signal at the parent's death.
    this.#servers.set(name, spawn('setpriv', ['--pdeathsig', 'KILL', program, ...args], { stdio: 'ignore' }));
    const hasEnded = () => this.#servers.get(name).exitCode !== null;
    await until(async () => hasEnded() || isListening(port), `Swift's ${name} server`, 120_000);
    if (hasEnded()) throw new Error(`${program} has ended; run it with -v to see why: ${args.join(' ')}`);
  }

  async #kill(name) {
    const server = this.#servers.get(name);
    this.#servers.delete(name);
    if (server.kill('SIGKILL')) await once(server, 'exit');
  }
}

function isListening(port) {
  return new Promise((resolve) => {
    const socket = connect(port, '127.0.0.1', () => {
      socket.destroy();
      resolve(true);
    });
    socket.on('error', () => resolve(false));
  });
}
