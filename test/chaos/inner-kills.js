// Runs in which any process under a worker is killed at random: a stage, a subshell, a mapper, a reducer or a sort.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { Sandbox, kill, seq } from '../support/box.js';
import { Random } from '../support/random.js';

/** It reads everything first, so that no input left unread gives its death away. */
const SLOW_COPY = `perl -e '$| = 1; @all = <STDIN>; for (@all) { print; select(undef, undef, undef, 0.01) unless ++$n % 100 }'`;
const FILES = { f: seq(6000), 'job.sh': `copy() { ${SLOW_COPY} | cat; }\ncopy | cat\n` };

const SCRIPTS = [
  `( ${SLOW_COPY} | cat ) | cat`,
  `{ ${SLOW_COPY} | cat; } | { cat; true; }`,
  `if true; then ${SLOW_COPY} | cat; fi`,
  `for once in 1; do ${SLOW_COPY} | while read x; do echo $x; done | cat; done`,
  `set -e; copy() { ${SLOW_COPY} | cat; }; copy | cat`,
  `echo "$(${SLOW_COPY} | cat)"`,
];
const NESTED = `( ${SLOW_COPY} | cat )`;
const CASES = [
  ...SCRIPTS.map((script) => ({ args: ['f', '-c', script], serial: 'cat f' })),
  ...SCRIPTS.map((script) => ({ args: ['f', '--', 'sh', '-c', script], serial: 'cat f' })),
  { args: ['f', '--', 'bash', 'job.sh'], serial: 'cat f' },
  ...[[], ['--combine', NESTED], ['--reducers', '1']].map((flags) => ({
    args: ['mapreduce', 'f', '--map', `${NESTED} | cut -c1-3`, '--reduce', `${NESTED} | uniq -c`, ...flags],
    serial: 'cut -c1-3 f | LC_ALL=C sort | uniq -c',
  })),
];

export async function innerKillsRun(seed, totals) {
  const random = new Random(seed);
  const { args, serial } = CASES[seed % CASES.length];
  const box = new Sandbox(FILES);
  try {
    // Victims are taken from among the works, so a trial would only put off the kills.
    const flags = ['--split', `-j${random.int(1, 4)}`, '--retries', `${random.pick([0, 2, 20, 20])}`];
    const run = box.start(args.toSpliced(args.indexOf('f'), 0, ...flags));
    for (let killsLeft = random.int(1, 12); killsLeft > 0 && run.child.exitCode === null;) {
      await sleep(random.int(1, 60));
      const victim = random.pick(membersOf(box, run.running));
      if (victim === undefined) continue;
      kill(victim);
      killsLeft--;
      totals.killed++;
    }
    await run.ended;
    const expected = (await box.sh(serial)).stdout;
    if (run.status === 0) assert(run.stdout === expected, `run ${seed} differs from the serial run: ${args}`);
    else assert(expected.startsWith(run.stdout) && run.stderr !== '', `run ${seed} did not fail cleanly`);
    totals[run.status === 0 ? 'exact' : 'failed']++;
    assert.deepEqual(await box.leftovers(), [], `run ${seed} left something behind`);
  } finally {
    box.remove();
  }
}

/** The processes in the groups of these works' workers. */
function membersOf(box, works) {
  const groups = new Set(works.map(({ pid }) => pid));
  return box.survivors().filter((pid) => {
    try {
      return groups.has(Number(/\) \w \d+ (\d+)/.exec(readFileSync(`/proc/${pid}/stat`, 'latin1'))[1]));
    } catch {
      return false;
    }
  });
}
