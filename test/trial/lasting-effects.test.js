// What a trial sees a command do that a repeated work would do again.
import { join } from 'node:path';
import { Manager } from 'gangsaw';
import tap from 'tap';
import { describeLastingEffect } from '../../dist/lib/src/commands/wording/verdict-text.js';
import { commandSpecOf } from '../../dist/lib/src/manager/command/command-spec.js';
import { collecting } from '../../dist/lib/src/output/collecting.js';
import { awaitVerdicts, seq, test } from '../support/sandbox.js';

awaitVerdicts();

/** The lasting effect on the setup of a job that runs `script` in the sandbox, in words. */
async function effectOf(box, script) {
  const options = { script: `cd ${box.dir}; ${script}` };
  const manager = new Manager({ workers: 2 });
  let effect;
  const job = manager.host.submit({
    input: { kind: 'path', path: join(box.dir, 'f') },
    output: { kind: 'shared', destination: collecting().destination, order: 'done' },
    options,
    spec: () => commandSpecOf(options),
    inspect: (plan) => (effect = plan.trial?.lastingEffect),
  });
  await job.summary;
  await manager.close();
  return effect && describeLastingEffect(effect).replace(/\/\S*\//, '');
}

tap.jobs = 2;

for (const [what, script, expected] of [
  ['a log that is held', 'tee -a run.log', undefined],
  ['an append before a failure', 'echo alert >>alerts; exit 2', 'it appends to alerts'],
  ['a load into a database', `cat; sqlite3 db 'insert into t values (1)'`, 'it changes db in place'],
  ['a look into a database', `cat; sqlite3 db 'select * from t'`, undefined],
  ['a file that each run starts anew', 'cp /dev/null copy; tee -a copy', undefined],
  ['a temporary file', 'tee -a "$TMPDIR/copy"', undefined],
  ['a lock', 'exec 9<>lock; cat', undefined],
  [
    'a socket',
    `perl -MIO::Socket -e 'IO::Socket::INET->new(LocalAddr => "127.0.0.1", Listen => 1)'`,
    'it uses the network',
  ],
])
  test(`the lasting effect of ${what}`, { f: seq(500) }, async (t, box) => {
    await box.sh('sqlite3 db "create table t (n)"');
    t.equal(await effectOf(box, script), expected, 'is what a second run would add to');
  });

test('a resumed job knows the lasting effect from its journal', { f: seq(30_000) }, async (t, box) => {
  // It dies before it connects, so a confined run of the bad range alone would show no effect.
  box.write(
    'job.pl',
    `use Socket; @all = <>; die if grep /^23456$/, @all; print @all;
    socket S, AF_UNIX, SOCK_STREAM, 0; connect S, pack_sockaddr_un("service")`,
  );
  const args = ['f', '-o', 'out', '-j', '2', '--range-size', '32K', '--', 'perl', 'job.pl'];
  const refusal = /not run again, since it uses the network/;
  t.match((await box.run(args)).stderr, refusal, 'the first run does not retry');
  const resumed = await box.run(['--resume', ...args]);
  t.same(resumed.all('trial-started'), [], 'the second is not tried');
  t.match(resumed.stderr, refusal, 'and does not retry either');
});
