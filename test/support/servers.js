import { once } from 'node:events';
import { mkdirSync, utimesSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { join } from 'node:path';
import { kill, until } from './box.js';

/**
 * An object store on loopback that holds `body`. `intercept(exchange)` sees each request first, and returns
 * true if it has answered it.
 */
export async function objectServer(t, body, { ranges = true, etag = '"1"', intercept } = {}) {
  const store = { body: Buffer.from(body), etag, requests: [] };
  const server = createServer((request, response) => {
    store.requests.push(request);
    const asked = ranges ? /bytes=(\d+)-(\d+)/.exec(request.headers.range ?? '') : null;
    const size = store.body.length;
    const start = asked ? Number(asked[1]) : 0;
    const end = asked ? Math.min(size, Number(asked[2]) + 1) : size;
    const bytes = store.body.subarray(start, end);
    const writeHead = () =>
      response.writeHead(asked ? 206 : 200, {
        'content-length': bytes.length,
        ...(store.etag && { etag: store.etag }),
        ...(asked && { 'content-range': `bytes ${start}-${end - 1}/${size}` }),
      });
    const breakAfter = (count) => {
      writeHead().write(bytes.subarray(0, count), () => response.destroy());
      return true;
    };
    if (!intercept?.({ request, response, start, store, breakAfter })) writeHead().end(bytes);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.teardown(() => {
    server.close();
    server.closeAllConnections();
  });
  return Object.assign(store, { url: `http://127.0.0.1:${server.address().port}` });
}

async function freePort() {
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

function isListening(port) {
  return new Promise((resolve) => {
    const socket = connect(port, '127.0.0.1');
    socket.on('error', () => resolve(false));
    socket.on('connect', () => {
      socket.destroy();
      resolve(true);
    });
  });
}

/** nginx on loopback, which serves a sandbox's files. `settings` go into its `server` block. */
export async function startNginx(box, settings = '') {
  const port = await freePort();
  const prefix = join(box.root, 'nginx');
  mkdirSync(prefix);
  const tempPaths = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map(
    (name) => `${name}_temp_path t;`,
  );
  const isTls = settings.includes('ssl_certificate');
  writeFileSync(
    join(prefix, 'nginx.conf'),
    `daemon off; master_process off; pid pid; events {}
    http { access_log off; ${tempPaths.join(' ')}
      server { listen 127.0.0.1:${port} ${isTls ? 'ssl' : ''}; root ${box.dir}; ${settings} } }`,
  );
  // gangsaw waits a second before it trusts the time of a file that was only just written.
  for (const name of box.list()) utimesSync(box.path(name), 1e9, 1e9);
  let run;
  const nginx = {
    url: `${isTls ? 'https' : 'http'}://127.0.0.1:${port}`,
    async start() {
      const env = { PATH: `${process.env.PATH}:/usr/sbin` };
      run = box.spawn('nginx', ['-p', prefix, '-e', 'stderr', '-c', 'nginx.conf'], { env });
      await until(() => isListening(port), 'nginx to listen');
    },
    async stop() {
      kill(run.pid);
      await run.ended;
    },
  };
  await nginx.start();
  return nginx;
}

/** The run has printed an object's `text`, and nothing else. */
export function assertCopied(t, run, text, what) {
  t.same([run.status, run.stderr], [0, ''], `${what}: no failure`);
  t.ok(run.stdout === text, `${what}: the output`);
}
