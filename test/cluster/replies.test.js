// What agents send back beside the output: posted messages and stderr.
import { WAIT, assertOutput, waitFor } from '../support/cluster.js';
import { clusterTest, kill, until } from '../support/sandbox.js';

const POSTING = `for n in 1 2 3 4 5 6; do echo line $n >&2; echo m$n >&3; sleep 0.15; done`;
const FLOW = [
  `a:exec:${JSON.stringify({ command: POSTING })}`,
  'b:exec:{"command":"echo ran","after":["a.m1","a.m2","a.m3","a.m4","a.m5","a.m6"]}',
].join('\n');

clusterTest(
  'broken connections neither lose nor repeat a reply',
  { flow: FLOW },
  {},
  async (t, box, cluster) => {
    // Each reply breaks a connection twice: once Redis has stored it, and as Redis hands it over.
    const seen = new Set();
    const isFirstReply = (direction, bytes) => {
      const sealed = /\r\nbatch\r\n\$\d+\r\n(\S+)/.exec(bytes)?.[1];
      if (sealed === undefined || seen.has(direction + sealed)) return false;
      seen.add(direction + sealed);
      return true;
    };
    const port = await cluster.startProxy((socket) => {
      let dropsAnswer = false;
      socket.on('data', (bytes) => (dropsAnswer ||= isFirstReply('in', bytes)));
      cluster.forward(socket, (answer) => (dropsAnswer || isFirstReply('out', answer) ? undefined : answer));
    });
    const flags = ['--cluster', `redis://127.0.0.1:${port}`];
    await cluster.addAgents({ a: 1 }, { flags });
    const run = await box.run(['flow', 'flow', ...flags]);
    assertOutput(t, run, 'ran\n', /^line 1\nline 2\nline 3\nline 4\nline 5\nline 6\n$/);
    t.ok(seen.size >= 4, 'connections were broken');
  },
);

clusterTest(
  'a posted message that Redis loses costs an attempt, and is posted again',
  {
    flow: [
      `a:exec:${JSON.stringify({ retries: 1, command: `${WAIT}; echo m >&3; ${waitFor('exit')}` })}`,
      'b:exec:{"command":"echo ran","after":["a.m"]}',
    ].join('\n'),
  },
  { a: 1 },
  async (t, box, cluster) => {
    const run = box.start(['flow', 'flow', ...cluster.flags]);
    await until(() => run.running.length === 1);
    kill(run.pid, 'SIGSTOP');
    // A read that is already waiting would still be given the message.
    await until(async () => !/flags=b .*cmd=xread/.test(await cluster.redis.client('LIST')));
    box.write('go', '');
    const key = await cluster.keyWithReply('posted');
    await cluster.redis.del(key);
    box.write('exit', '');
    kill(run.pid, 'SIGCONT');
    assertOutput(t, await run.ended, 'ran\n', /replies that went missing in Redis; retrying/);
  },
);

clusterTest(
  'a flood of stderr arrives whole, for a slow reader too',
  { f: '' },
  { a: 1 },
  async (t, box, cluster) => {
    const flood = `gangsaw f --cluster ${cluster.url} -c 'seq 5000000 >&2' 2>&1`;
    const expected = await box.sh('seq 5000000 | cksum');
    assertOutput(t, await box.sh(`${flood} | { sleep 3; cksum; }`), expected.stdout);
  },
);

clusterTest('an agent never runs a work in another locale', { f: 'é\n' }, {}, async (t, box, cluster) => {
  // A copy of the system's C.UTF-8 under another name is a locale that only those with LOCPATH have.
  await box.sh('mkdir locales; cp -rL /usr/lib/locale/C.utf8 locales/xx_XX.utf8');
  const locale = { LC_ALL: 'xx_XX.UTF-8' };
  const installed = { LOCPATH: box.path('locales') };
  const args = ['f', ...cluster.flags, '--terminate', '--', 'sed', 's/./x/g'];

  await cluster.addAgents({ lacking: 1 });
  const refused = await box.run(args, { env: { ...locale, ...installed } });
  t.equal(refused.status, 125, 'a locale that only the client has fails the run');
  t.match(refused.stderr, /agent lacking lacks the locale xx_XX.UTF-8/, 'the message names agent and locale');

  await cluster.addAgents({ having: 1 }, { env: installed });
  const running = args.filter((arg) => arg !== '--terminate');
  assertOutput(t, await box.run(running, { env: { ...locale, ...installed } }), 'x\n');
  assertOutput(t, await box.run(running, { env: locale }), 'xx\n');
  const namesLocale = await box.run(['f', ...cluster.flags, '-c', 'LC_ALL=C cat'], { env: locale });
  assertOutput(t, namesLocale, 'é\n');
});
