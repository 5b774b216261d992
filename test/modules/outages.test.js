import { once } from 'node:events';
import { createServer } from 'node:http';
import { lines, seq, test } from '../support/sandbox.js';

const FILES = {
  f: seq(300),
  'call.py': `import os, urllib.request
opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
def process(record):
    return opener.open(os.environ["API"] + record, timeout=20).read().decode()
`,
  'call.mjs': `export default async (record) => {
    const response = await fetch(process.env.API + record);
    const text = await response.text();
    if (!response.ok) throw new Error('HTTP ' + response.status);
    return text;
  };`,
};

/** Runs a module against a loopback server that echoes its path, unless `refuses` the call of that number. */
async function runAgainst(box, name, refuses) {
  let calls = 0;
  const server = createServer(({ url }, response) => {
    const record = url.slice(1);
    response.writeHead(refuses(++calls, record) ? 429 : 200).end(record);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const env = { API: `http://127.0.0.1:${server.address().port}/` };
  try {
    return await box.run(['f', '-j2', '--module', name, '--rejects', 'bad', '--retries', '5'], { env });
  } finally {
    server.close();
  }
}

test('an outage costs no good record', FILES, async (t, box) => {
  for (const name of ['call.py', 'call.mjs']) {
    const run = await runAgainst(box, name, (call, record) => record === '7' || (call > 50 && call < 250));
    t.equal(run.stdout, seq(300).replace('\n7\n', '\n'), `${name}: the output`);
    t.equal(box.read('bad'), '7\n', `${name}: only the bad record is rejected`);
  }
});

test('an outage that outlasts the retries fails the job', FILES, async (t, box) => {
  const run = await runAgainst(box, 'call.py', (call) => call > 50);
  t.equal(run.status, 1, 'the status');
  t.match(run.stderr, /429.*fails on every record tried/, 'the message');
  t.notMatch(run.stderr, /set aside/, 'no record is rejected');
  t.equal(run.stdout, seq(lines(run.stdout).length), 'the output is a clean prefix');
});
