// --shared-dir: outputs and shuffles that go through a folder.
import { readFileSync, renameSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { WAIT, assertFailure, assertOutput } from '../support/cluster.js';
import { clusterTest, kill, seq, until } from '../support/sandbox.js';

const BIG = seq(3_000_000);
const WORDS = seq(2_000_000).replace(/^(\d*?)(\d{1,5})$/gm, 'word$2 w$1');
/** The members' polls grow with a run's time and not its bytes, and would weigh on so small an input. */
const POLL_BYTES_PER_MS = 20;
const SHARED = ['--shared-dir', 'shared'];
const FOLDER = { 'shared/.keep': '' };

const runFolders = (box) => box.list('shared').filter((name) => name !== '.keep');

clusterTest(
  'Redis carries at most 1% of the bytes of a filter or a word count',
  { ...FOLDER, f: BIG, words: WORDS },
  { a: 1, b: 1 },
  async (t, box, cluster) => {
    const scripts = `--map "tr ' ' '\\n'" --reduce 'uniq -c'`;
    for (const [file, command] of [
      ['f', 'gangsaw f $FLAGS -- grep 7'],
      ['f', 'gangsaw f $FLAGS -- gzip -6 | gzip -d'],
      ['words', 'gangsaw mapreduce words $FLAGS --module word-count'],
      ['words', `gangsaw mapreduce words $FLAGS ${scripts} -o out && cat out`],
    ]) {
      const local = await box.sh(`${command} | cksum`);
      const before = await cluster.bytesCarried();
      const beganMs = Date.now();
      const FLAGS = [...cluster.flags, ...SHARED].join(' ');
      assertOutput(t, await box.sh(`${command} | cksum`, { env: { FLAGS } }), local.stdout);
      const pollBytes = POLL_BYTES_PER_MS * (Date.now() - beganMs);
      const share = ((await cluster.bytesCarried()) - before - pollBytes) / statSync(box.path(file)).size;
      t.ok(share < 0.01, `${command}: beside the polls, Redis carries ${(100 * share).toFixed(2)}%`);
      t.same(runFolders(box), [], "the run's folder is removed");
    }
  },
);

clusterTest(
  "reducers read the agents' own files, which are private",
  { ...FOLDER, f: seq(100_000) },
  { a: 2 },
  async (t, box, cluster) => {
    const steps = ['--split', '--map', 'cat', '--reduce', `${WAIT}; cat`, '-o', 'out'];
    const run = box.start(['mapreduce', 'f', ...cluster.flags, ...SHARED, ...steps]);
    await until(() => run.running.some(({ id }) => id.startsWith('reduce')));
    const folder = `shared/${runFolders(box)[0]}`;
    const files = box.list(folder).filter((name) => box.read(`${folder}/${name}`) !== undefined);
    t.ok(files.length > 0 && files.every((name) => name.endsWith('-out')), 'the client wrote no file');
    t.equal(statSync(box.path(folder)).mode & 0o777, 0o700, "the folder is the user's alone");
    t.notMatch(files.map((name) => box.read(`${folder}/${name}`)).join(), /1234\d\n/, 'no record shows');
    box.write('go', '');
    t.equal((await run.ended).status, 0, 'the run succeeds');
    t.equal((await box.sh('LC_ALL=C sort f | cmp - out')).status, 0, 'its output is right');
  },
);

clusterTest(
  'a file that is late, short, altered or gone never gives a wrong output',
  { ...FOLDER, f: seq(100_000) },
  { a: 1 },
  async (t, box, cluster) => {
    /** Has the agent write its output while the client is stopped, and gives the run and that file. */
    const startAndStop = async () => {
      await box.sh('rm -f go');
      const flags = [...cluster.flags, ...SHARED, '--split', '--range-size', '1G'];
      const run = box.start(['f', ...flags, '-c', `${WAIT}; cat`]);
      await until(() => run.running.length === 1);
      kill(run.pid, 'SIGSTOP');
      box.write('go', '');
      await cluster.keyWithReply('ended');
      const folder = `shared/${runFolders(box)[0]}`;
      return { run, file: box.path(`${folder}/${box.list(folder)[0]}`) };
    };
    const resume = async (run) => {
      kill(run.pid, 'SIGCONT');
      await until(async () => {
        const [key] = await cluster.redis.keys('gangsaw:*:replies');
        return key === undefined || (await cluster.redis.xlen(key)) === 0;
      }, 'the client to read the reply');
    };

    const late = await startAndStop();
    renameSync(late.file, box.path('hidden'));
    await resume(late.run);
    renameSync(box.path('hidden'), late.file);
    assertOutput(t, await late.run.ended, box.read('f'));

    const short = await startAndStop();
    const whole = readFileSync(short.file);
    truncateSync(short.file, 65_564);
    await resume(short.run);
    writeFileSync(short.file, whole);
    assertOutput(t, await short.run.ended, box.read('f'));

    const altered = await startAndStop();
    writeFileSync(altered.file, readFileSync(altered.file).fill('x', 100_000, 100_010));
    await resume(altered.run);
    assertOutput(t, await altered.run.ended, box.read('f'), /-out was altered; retrying/);

    const gone = await startAndStop();
    await box.sh('rm -r shared/gangsaw-*');
    await resume(gone.run);
    assertOutput(t, await gone.run.ended, box.read('f'), /cannot be used: cannot read .*; retrying/);
  },
);

clusterTest(
  'an agent that does not see the folder uses Redis',
  { ...FOLDER, f: seq(100_000) },
  {},
  async (t, box, cluster) => {
    const run = box.start(['mapreduce', 'f', ...cluster.flags, ...SHARED, '--retries', '0', '--map', 'cat']);
    await until(() => runFolders(box).length === 1);
    await box.sh('rm -r shared');
    await cluster.addAgents({ a: 2 });
    const sorted = await box.sh('LC_ALL=C sort f');
    assertOutput(t, await run.ended, sorted.stdout, /^[^\n]*agent a: cannot write to this run's folder.*\n$/);
    assertFailure(t, await box.run(['f', ...cluster.flags, ...SHARED]), 2, /cannot use --shared-dir shared/);
  },
);

clusterTest(
  "a crashed run's folder is removed by the next run, and a running one's is not",
  { ...FOLDER, f: 'x\n' },
  { a: 3 },
  async (t, box, cluster) => {
    const args = ['f', ...cluster.flags, ...SHARED, '--split', '-c'];
    const living = box.start([...args, `${WAIT}; cat`]);
    const crashing = box.start([...args, `${WAIT}; cat`]);
    await until(() => living.running.length === 1 && crashing.running.length === 1);
    kill(crashing.pid);
    await crashing.ended;
    const [recent, old] = ['gangsaw-000000000000-1-qa', 'gangsaw-000000000000-1-qb'];
    await box.sh(`cd shared; mkdir ${recent} ${old}; touch -d '1 hour ago' ${old}`);
    assertOutput(t, await box.run([...args, 'cat']), 'x\n');
    const pids = runFolders(box).map((name) => name.split('-').slice(2).join('-'));
    t.match(pids, ['1-qa', new RegExp(`^${living.pid}-`)], 'the runs that may be alive keep theirs');
    t.equal(pids.length, 2, 'the others are removed');
    box.write('go', '');
    assertOutput(t, await living.ended, 'x\n');
  },
);

clusterTest(
  'the output is exact with an agent killed',
  { ...FOLDER, f: BIG },
  { a: 1, b: 1 },
  async (t, box, cluster) => {
    const script = `dd bs=1 count=2 status=none; [ $AGENT = b ] || ${WAIT}; cat`;
    const run = box.start(['f', ...cluster.flags, ...SHARED, '--split', '--range-size', '4M', '-c', script]);
    await until(() => run.running.some(({ agent }) => agent === 'a'));
    kill(cluster.agents[0].pid);
    assertOutput(t, await run.ended, BIG, /agent a died/);
    t.same(runFolders(box), [], "the run's folder is removed");
  },
);

clusterTest(
  'a partition is right where small outputs, which the folder lacks, lie between large ones',
  { ...FOLDER, f: seq(40, 10) },
  { a: 2 },
  async (t, box, cluster) => {
    const map = 'while read n; do seq -f "%g-$n" $((n % 2 ? 3 : 3000)); done';
    const flags = [...cluster.flags, ...SHARED, '--split', '--range-size', '3'];
    const run = await box.run(['mapreduce', 'f', ...flags, '--map', map]);
    assertOutput(t, run, (await box.sh(`{ ${map}; } <f | LC_ALL=C sort`)).stdout);
  },
);
