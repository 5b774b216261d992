// What a trial costs, in runs and records. The command is simulated, so that nothing depends on pace.
import t from 'tap';
import { Trial } from '../../dist/lib/src/trial/trial.js';

const recordAt = (offset) => ({ offset, bytes: Buffer.from(`${offset}\n`) });
const records = (count, step) => Array.from({ length: count }, (_, index) => recordAt(10 + index * step));
const sampler = {
  header: Buffer.alloc(0),
  leading: [1, 2, 3].map(recordAt),
  comments: 0,
  spread: (count) => Promise.resolve(records(count, 97)),
  last: () => Promise.resolve(undefined),
  rare: () => Promise.resolve([]),
  stretch: (count) => Promise.resolve(records(count, 1)),
};

/** `command` turns lines into lines. Each run is noted with its records, and the time that it has taken. */
async function tried(
  command,
  { startUpMs = 10, recordMs = 0, isAnalysed = false, inputBytes = 1000, delaysMs = [] } = {},
) {
  const runs = [];
  const runSample = ({ input, limitMs }) => {
    const lines = input.toString().match(/.*\n/g);
    const neededMs = startUpMs + lines.length * recordMs + (delaysMs[runs.length] ?? 0);
    const run = { records: lines.length, ms: Math.min(neededMs, limitMs) };
    runs.push(run);
    const resultNow = () => {
      const isStopped = run.ms < neededMs;
      return {
        ending: isStopped ? { kind: 'failed', cause: 'stopped', isRetryable: true } : { kind: 'succeeded' },
        output: Buffer.from(isStopped ? '' : command(lines).join('')),
        isCompressed: false,
        files: new Map(),
        removed: [],
        effects: { overwritten: [], exceeded: isStopped ? 'time' : undefined },
        ms: run.ms,
      };
    };
    let hasEnded = false;
    // Runs end in the order in which they have started.
    const result = new Promise(setImmediate).then(() => {
      hasEnded = true;
      return resultNow();
    });
    return { result, limitTo: (ms) => void (run.ms = hasEnded ? run.ms : Math.min(run.ms, ms)) };
  };
  const size = { records: 101, recordsMs: 150 };
  const options = {
    sampler: { ...sampler, inputBytes },
    runSample,
    size,
    isAnalysed,
    headerChoice: 'open',
    numbersLines: false,
  };
  return { ...(await new Trial(options).run()), runs };
}

const copy = (lines) => lines;

t.test('a filter takes four runs, however slowly it starts', async (t) => {
  for (const startUpMs of [10, 1000]) {
    const { verdict, runs } = await tried((lines) => ['title\n', ...lines], { startUpMs });
    t.match(verdict, { kind: 'splits', outputHeaderLines: 1 }, 'its banner is found');
    t.equal(runs.length, 4, `with a start-up of ${startUpMs} ms`);
  }
});

t.test("a long input's takes one more, which repeats the sample as often as is cheap", async (t) => {
  const repeated = async (recordMs, inputBytes = 1e6) =>
    (await tried(copy, { recordMs, inputBytes })).runs[4]?.records;
  t.ok((await repeated(0)) > 120_000, 'for a fast command');
  t.equal(Math.round((await repeated(0.05)) / 1000), 12, 'to 600 ms of records');
  t.equal(Math.round((await repeated(0, 50_000)) / 1000), 16, "or past the input's length");
  t.ok((await repeated(1, 100_000)) < 1000, 'and little for a slow one');
  t.equal(Math.floor((await repeated(1, 1e7)) / 10_000), 2, 'but a hundredth of a long job');
});

t.test('a cap on the rows is found out, where the input is long enough to reach it', async (t) => {
  const capped = (lines) => lines.slice(0, 5000);
  t.equal((await tried(capped, { inputBytes: 1e9, recordMs: 0.01 })).verdict.kind, 'differs', 'a long input');
  t.equal((await tried(capped)).verdict.kind, 'splits', 'a short one');
});

t.test('and where a busy machine blurs the timings', async (t) => {
  const capped = (lines) => lines.slice(0, 3000);
  // The runs are the pair, the first part, the joined sample and the second part.
  for (const [what, delaysMs] of [
    ['the records seem to cost nothing', [100, 100]],
    ['they seem dear', [0, 0, 9000]],
  ]) {
    const { verdict } = await tried(capped, { inputBytes: 1e6, recordMs: 0.05, delaysMs });
    t.equal(verdict.kind, 'differs', what);
  }
});

t.test('an analysed filter takes three', async (t) => {
  const { verdict, runs } = await tried(copy, { isAnalysed: true });
  t.equal(verdict.kind, 'splits', 'it is split');
  t.equal(runs.length, 3, 'the runs');
});

t.test('no header rule is tried for a command that none could help', async (t) => {
  const { verdict, runs } = await tried((lines) => lines.toSorted());
  t.equal(verdict.kind, 'differs', 'a sort is found out');
  t.equal(runs.length, 5, 'in one run more than a filter takes');
});

t.test('records of half a second each take under 4 s on two slots', async (t) => {
  const { verdict, baseline, runs } = await tried(copy, { recordMs: 500 });
  t.equal(verdict.kind, 'splits', 'the command is split');
  t.same([...baseline.outputs.values()], [baseline.input], 'and its checks have a baseline');
  t.equal(runs.length, 4, 'there are two rounds of two runs');
  const [pair, part, joined, first] = runs.map(({ ms }) => ms);
  t.ok(Math.max(pair, part) + Math.max(joined, first) < 4000, 'the rounds together');
});

t.test('a slow filter that drops both records of the smallest sample is given more', async (t) => {
  const dropsPair = (lines) => ['n\n', ...lines.filter((line) => line > 10 && line < 1000)];
  t.equal((await tried(dropsPair, { recordMs: 200 })).verdict.kind, 'splits', 'and is split');
});

t.test('records that are a little slow get as large a sample as is cheap', async (t) => {
  const { verdict, records: sampled } = await tried(copy, { recordMs: 10 });
  t.equal(verdict.kind, 'splits', 'the command is split');
  t.equal(sampled, 31, 'on 300 ms of records');
  const slowStart = await tried(copy, { startUpMs: 2000, recordMs: 100 });
  t.equal(slowStart.records, 23, 'or on as many more as take the time of a slow start');
});

t.test('what depends on an extreme of the sample is found out', async (t) => {
  const scaled = (lines) => lines.map((line) => `${line / Math.max(...lines)}\n`);
  t.equal((await tried(scaled)).verdict.kind, 'differs', 'records scaled by the largest');
  const rising = (lines) =>
    lines.filter((line, index) => lines.slice(0, index).every((other) => +other <= line));
  t.not((await tried(rising)).verdict.kind, 'splits', 'the largest so far');
});
