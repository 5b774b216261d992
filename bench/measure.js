import { spawnSync } from 'node:child_process';
import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { DIRECTORY } from './inputs.js';
import { ALL_ROUNDS } from './print.js';

const ROUNDS = Number(process.env.ROUNDS ?? 7);
export const GANGSAW = fileURLToPath(new URL('../dist/gangsaw.cjs', import.meta.url));
const USAGE = fileURLToPath(new URL('usage.cjs', import.meta.url));

// The first adds tens of milliseconds to every start of Node, and the second a write to each of Python's
// lines.
const { NODE_EXTRA_CA_CERTS: _slow, PYTHONUNBUFFERED: _slowToo, ...inherited } = process.env;
export const ENV = { ...inherited, LC_ALL: 'C', GANGSAW_SECRET: 'bench' };

/** Runs a bash command in the inputs' directory, where `gangsaw` is this build, and gives its seconds. */
export function run(command, { nodeOptions = '' } = {}) {
  const began = performance.now();
  const script = `gangsaw() { '${process.execPath}' ${nodeOptions} '${GANGSAW}' "$@"; }; set -o pipefail; ${command}`;
  const { status, stderr } = spawnSync('bash', ['-c', script], {
    cwd: DIRECTORY,
    env: ENV,
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  if (status !== 0) throw new Error(`${command} exited with ${status}: ${stderr.toString()}`);
  return (performance.now() - began) / 1000;
}

export function read(name) {
  return readFileSync(join(DIRECTORY, name), 'utf8');
}

export function median(numbers) {
  return numbers.toSorted((one, other) => one - other)[numbers.length >> 1];
}

/**
 * Each tool is a command that writes the file `out`, or `out.0` and `out.1`. First each one's output, passed
 * through its `canon`, is compared with the first tool's. Then they are timed in turn, round after round.
 * Gives the medians.
 */
export function race(tools, canon = () => 'cat', rounds = ROUNDS) {
  const clear = () =>
    ['out', 'out.0', 'out.1'].forEach((name) => rmSync(join(DIRECTORY, name), { force: true }));
  const names = Object.keys(tools);
  const digests = names.map((name) => {
    clear();
    run(`${tools[name]} && cat out* | ${canon(name)} | cksum >digest`);
    return read('digest');
  });
  const wrong = names.find((_, index) => digests[index] !== digests[0]);
  if (wrong) throw new Error(`the output of ${wrong} differs from that of ${names[0]}`);
  const times = Object.fromEntries(names.map((name) => [name, []]));
  for (let round = 0; round < rounds; round++) {
    // What a tool leaves in the page cache and in the disk's queue weighs on the next, so the order changes.
    for (const name of round % 2 === 0 ? names : names.toReversed()) {
      clear();
      run('sync');
      times[name].push(run(tools[name]));
    }
  }
  clear();
  const medians = Object.fromEntries(names.map((name) => [name, median(times[name])]));
  ALL_ROUNDS.set(medians, times);
  return medians;
}

/** The manager's own CPU seconds and peak memory, without its workers', and how many works it ran. */
export function usageOf(command) {
  run(command.replace('gangsaw ', 'gangsaw --events events '), { nodeOptions: `--require '${USAGE}'` });
  rmSync(join(DIRECTORY, 'out'), { force: true });
  return { ...JSON.parse(read('usage')), works: read('events').split('"work-done"').length - 1 };
}

/** The peak memory of the largest process that a command starts, in MiB. */
export function largestMiB(args) {
  run(
    `python3 -c 'import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)' '${process.execPath}' '${GANGSAW}' ${args} >usage`,
  );
  return Number(read('usage')) / 1024;
}
