// make chaos: many simulator seeds, and then each kind of real run under random faults.
import { simulateAll } from '../plan/simulator/simulate.js';
import { Swift } from '../support/swift.js';
import { cachedRun } from './cached-runs.js';
import { CONTAINER_CASES, containerRun } from './container-runs.js';
import { fullTmpdirRun } from './full-tmpdir.js';
import { innerKillsRun } from './inner-kills.js';
import { leadRun } from './lead-runs.js';
import { fallBackRun, ownFilesRun, resumedRun } from './resumed-runs.js';
import { threadExitRun } from './thread-exits.js';

const [SEEDS = 100_000, RUNS = 200] = process.argv.slice(2).map(Number);
const RUNS_AT_ONCE = 3;

async function runAll(what, run, totals, runs = RUNS) {
  let lastSeed = 0;
  const runSome = async () => {
    while (lastSeed < runs) await run(++lastSeed, totals);
  };
  await Promise.all(Array.from({ length: RUNS_AT_ONCE }, runSome));
  console.log(`${runs} ${what}:`, totals);
}

console.log(`${SEEDS} simulator seeds:`, simulateAll(1, SEEDS));
await runAll('runs killed and resumed', resumedRun, { workersKilled: 0, managersKilled: 0 });
await runAll(
  'runs that fall back, killed and resumed',
  fallBackRun,
  { workersKilled: 0, managersKilled: 0, fallBacks: 0 },
  Math.ceil(RUNS / 2),
);
await runAll(
  'runs that write their own files, killed and resumed',
  ownFilesRun,
  { workersKilled: 0, managersKilled: 0 },
  Math.ceil(RUNS / 4),
);
const swift = await Swift.start();
await runAll(
  'runs on containers, archives, folders and S3, killed and resumed',
  (seed, totals) => containerRun(seed, totals, swift),
  { workersKilled: 0, managersKilled: 0 },
  CONTAINER_CASES * Math.ceil(RUNS / 40),
).finally(() => swift.stop());
await runAll(
  'runs with a lead',
  leadRun,
  { exact: 0, failed: 0, replaced: 0, split: 0 },
  Math.ceil(RUNS / 2),
);
await runAll(
  'rounds of runs that share a cache',
  cachedRun,
  { exact: 0, killed: 0, reusedWorks: 0 },
  Math.ceil(RUNS / 8),
);
await runAll('runs with kills inside their scripts', innerKillsRun, { killed: 0, exact: 0, failed: 0 });
await runAll('map/reduce runs with a small TMPDIR', fullTmpdirRun, { exact: 0, failed: 0 });
await runAll('runs of cat on 26 to 96 MiB', threadExitRun, { exact: 0 }, Math.round(2.5 * RUNS));
