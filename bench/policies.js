// The worked example of docs/reports.md: node bench/policies.js DIRECTORY
// One stream of map-then-reduce jobs, on agents with unequal slots, under each placement policy.
import { mkdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { Sandbox } from '../test/support/box.js';
import { Cluster } from '../test/support/cluster.js';

const AGENTS = { small: 1, medium: 3, large: 6 };
const POLICIES = ['least-loaded', 'round-robin', 'random'];
const STREAM = { jobs: 10, gapSeconds: 0.5, mapSeconds: [0.3, 0.5, 0.8], reduceSeconds: 0.3 };

/** Job n arrives when `arrival-n` ends. Each of its maps and its reduce takes a known time. */
function flowOf({ jobs, gapSeconds, mapSeconds, reduceSeconds }) {
  const sleep = (id, seconds, after) => `${id}:sleep:${JSON.stringify({ seconds, after })}\n`;
  return Array.from({ length: jobs }, (_, job) => {
    const maps = mapSeconds.map((_seconds, map) => `job${job}-map${map}`);
    return (
      sleep(`arrival-${job}`, gapSeconds, [job > 0 ? `arrival-${job - 1}` : 'start']) +
      maps.map((id, map) => sleep(id, mapSeconds[map], [`arrival-${job}`])).join('') +
      sleep(`job${job}-reduce`, reduceSeconds, maps)
    );
  }).join('');
}

const directory = resolve(process.argv[2] ?? 'policies');
mkdirSync(directory, { recursive: true });
const box = new Sandbox({ 'stream.flow': flowOf(STREAM) });
const cluster = await Cluster.start(box);
try {
  await cluster.addAgents(AGENTS);
  for (const policy of POLICIES) {
    const run = await box.run(
      ['flow', 'stream.flow', ...cluster.flags, '--schedule', policy, '--events', join(directory, policy)],
      {
        events: false,
      },
    );
    if (run.status !== 0) throw new Error(run.stderr);
  }
  process.stdout.write(
    (await box.run(['report', ...POLICIES, '-o', 'report.html'], { events: false, cwd: directory })).stdout,
  );
} finally {
  await cluster.stop();
  box.remove();
}
