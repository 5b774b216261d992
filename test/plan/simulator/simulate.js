// Run one seed again with: node test/plan/simulator/simulate.js SEED
import { Random } from '../../support/random.js';
import { scenarioOf } from './scenario.js';
import { World } from './world.js';

/** The paths that a run counts, so that a test can tell that they were taken. */
const PATHS = [
  'lateCuts',
  'leads',
  'droppedLeads',
  'cutOffLeads',
  'keptLeads',
  'rehearsals',
  'lastRuns',
  'supersedes',
  'lastWords',
  'serialStages',
  'satisfied',
  'passedChecks',
  'failedChecks',
  'deadChecks',
  'sharedChecks',
  'earlyReleases',
  'obstacles',
  'fallBacks',
  'cancelledFallBacks',
  'resumedFallBacks',
  'cutBacks',
  'parts',
  'witnessedRejects',
  'lastRejects',
];

/**
 * Runs one seed to its end, through any restarts, and adds to the counts in `covered`. Throws, naming the seed,
 * where a promise is broken.
 */
export function simulate(seed, covered) {
  const random = new Random(seed);
  const scenario = scenarioOf(random);
  const disk = { nowMs: 0, lives: 0, covered, journal: [], syncedEntries: 0, written: [] };
  try {
    for (;;) {
      const statuses = new World(scenario, random, disk).run();
      const resumes = scenario.journalled && disk.nowMs < scenario.calmAtMs && statuses?.includes('failed');
      if (statuses && !resumes) return { statuses, restarts: disk.lives - 1 };
      // A crash loses the entries that were not synced yet.
      disk.journal.length = Math.max(disk.syncedEntries, disk.journal.length - random.int(0, 3));
      disk.nowMs += 100;
    }
  } catch (error) {
    throw new Error(`seed ${seed}, at ${Math.round(disk.nowMs)} ms: ${error.message}`, { cause: error });
  }
}

/** Counts how the jobs of these seeds ended. */
export function simulateAll(firstSeed, count) {
  const totals = { done: 0, failed: 0, cancelled: 0, restarts: 0 };
  for (const path of PATHS) totals[path] = 0;
  for (let seed = firstSeed; seed < firstSeed + count; seed++) {
    const { statuses, restarts } = simulate(seed, totals);
    for (const status of statuses) totals[status]++;
    totals.restarts += restarts;
  }
  return totals;
}

if (process.argv[1] === import.meta.filename)
  console.log(simulateAll(Number(process.argv[2]), Number(process.argv[3] ?? 1)));
