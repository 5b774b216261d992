// Nothing that a confined command does has an effect outside it, or outlasts it.
import { readFileSync } from 'node:fs';
import { Confined, testEachTrap } from '../support/confined.js';
import { callsIn } from '../support/kernel-headers.js';
import { withoutCalls } from '../support/kernels.js';
import { PYTHON, isAlive, kill, lines, test, until } from '../support/sandbox.js';

const script = { 'side-effects.py': readFileSync(new URL('side-effects.py', import.meta.url)) };
const calls = callsIn(process.arch);

for (const asAnotherUser of [false, true]) {
  const user = asAnotherUser ? 'another user' : "the tests' user";

  test(`no way of changing a file or reaching a process gets through, as ${user}`, script, async (t, box) => {
    const confined = new Confined(box, { asAnotherUser });
    const watch = async (name, prefix, TMPDIR = box.temp) => {
      const argv = [PYTHON, 'side-effects.py', 'watch', box.path(name), ...prefix];
      const run = await confined.plain(argv, { env: { SYSTEM_CALLS: JSON.stringify(calls), TMPDIR } });
      t.equal(run.stderr, '', `${name}: no error`);
      return JSON.parse(run.stdout);
    };
    const free = await watch('unconfined', [], box.dir);
    t.ok(free.tried.length >= 75, `${free.tried.length} ways are tried`);
    t.same(free.effects, free.tried, 'unconfined, each has an effect that is seen');
    t.same((await watch('confined', confined.words())).effects, [], 'confined, none has');
    t.same((await watch('oldest', confined.words({ abi: 1 }))).effects, [], "nor on Landlock's first ABI");
    t.same((await watch('bare', confined.words({ abi: 0 }))).effects, [], 'nor without Landlock');
    t.same((await watch('traced', confined.words({ trap: 'ptrace' }))).effects, [], 'nor without a listener');
    const seeing = await watch('seeing', confined.words({ seesOwnChanges: true }));
    t.same(seeing.effects, [], 'nor where it sees its own changes');
  });

  test(`floods are ended, as ${user}`, {}, async (t, box) => {
    const confined = new Confined(box, { asAnotherUser });
    const limits = { processes: 20, files: 50, bytes: 1_000_000 };
    const exceeded = async (command) => (await confined.run(command, { limits })).exceeded;
    t.equal(await exceeded('for i in {1..40}; do setsid sleep 60 & done; sleep 60'), 'processes', 'forks');
    t.equal(await exceeded('for i in {1..99}; do : >$TMPDIR/$i; done'), 'files', 'files in TMPDIR');
    t.equal(await exceeded('for i in {1..99}; do : >$i; done'), 'files', 'stand-ins');
    t.equal(await exceeded('head -c 9M /dev/zero >big'), 'bytes', 'one large file');
    const several = 'for i in {1..9}; do head -c 500K /dev/zero >$TMPDIR/$i; done; sleep 60';
    t.equal(await exceeded(several), 'bytes', 'several files');
    t.equal(await exceeded('mkdir -m 0 $TMPDIR/shut; echo >small'), undefined, 'a modest command');
  });
}

test('root keeps only what it needs to read', { secret: 'kept\n' }, async (t, box) => {
  await box.sh('[ "$(id -u)" != 0 ] || { chown 54321 secret; chmod 600 secret; }');
  const run = await new Confined(box).run(
    "cat secret; awk '/^Cap(Prm|Eff)|^NoNew/ {print $2}' /proc/self/status",
  );
  const [secret, permitted, effective, noNewPrivileges] = lines(run.stdout);
  t.equal(secret, 'kept', "another user's file is read");
  t.equal(BigInt(`0x${permitted}`) & ~6n, 0n, 'no other capability is permitted');
  t.equal(BigInt(`0x${effective}`) & ~6n, 0n, 'or effective');
  t.equal(noNewPrivileges, '1', 'and none can be gained');
});

test('the manager stays unconfined', {}, async (t, box) => {
  const run = await new Confined(box).run(
    'grep -hE "^(Seccomp_filters|NoNewPrivs|CapEff)" /proc/$PPID/task/*/status',
  );
  const own = readFileSync('/proc/self/status', 'utf8').match(/^(Seccomp_filters|NoNewPrivs|CapEff).*/gm);
  t.same([...new Set(lines(run.stdout))], own, 'each of its threads is as this process is');
});

const DAEMONS = `
  (setsid sleep 60 >/dev/null 2>&1 & echo $! >$TMPDIR/pids)
  (env -i perl -e 'setpgrp; sleep 60' >/dev/null 2>&1 & echo $! >>$TMPDIR/pids)
  for pid in $(<$TMPDIR/pids); do until [ $(ps -o pgid= $pid) = $pid ]; do sleep 0.01; done; done
  echo $(<$TMPDIR/pids)`;

testEachTrap('a process that leaves its group does not outlive the run', {}, async (t, box, confined) => {
  const pids = (await confined.run(DAEMONS)).stdout.split(' ').map(Number);
  t.equal(pids.length, 2, 'two were started');
  t.same(pids.filter(isAlive), [], 'both have gone');
});

testEachTrap('nor the manager, if that is killed', {}, async (t, box, confined) => {
  const [node, ...words] = confined.words();
  const manager = box.spawn(node, [...words, 'bash', '-c', `${DAEMONS}; sleep 60`]);
  await until(() => manager.stdout.endsWith('\n'));
  const pids = manager.stdout.split(' ').map(Number);
  t.equal(pids.filter(isAlive).length, 2, 'two are running');
  kill(manager.pid);
  await until(() => !pids.some(isAlive), 'both to be gone');
});

test('where the kernel refuses any step, nothing is run', {}, async (t, box) => {
  const confined = new Confined(box);
  for (const call of ['seccomp', 'capset']) {
    const before = withoutCalls(call);
    const probed = await confined.run('echo ran', { before });
    t.type(probed.unsupported, 'string', `without ${call}: ${probed.unsupported}`);
    const forced = await confined.run('echo ran', { before, skipsProbe: true });
    t.type(forced.error, 'string', 'a spawn throws');
    t.equal(forced.stdout, '', 'and the command is not run');
  }
});
