import { conduct, readFlow } from '../../flow/flow.js';
import { mermaidOf } from '../../flow/mermaid.js';
import type { JobHost } from '../../manager/job-host.js';
import { usageError } from '../../model/errors.js';
import { plural } from '../../model/units.js';
import { flag, parseFlags, type Syntax } from '../flags.js';
import { print } from '../print.js';
import { inSession } from '../session.js';

const LARGE_FLOW_JOBS = 10_000;

export const SYNTAX: Syntax = {
  name: 'flow',
  usage: '[OPTIONS] FILE',
  about: `Run a graph of jobs. FILE has one job a line, id:class:{json}. A class is exec, split, mapreduce,
sleep, or the path of a JavaScript module. A job starts once the messages in its "after" list are
posted, and the jobs whose "output" it reads are done.`,
  own: [
    flag('--resume', 'skip finished jobs whose line, files and predecessors are unchanged'),
    flag('--dry-run', 'print the waves of jobs, and run nothing'),
    flag('--graph', 'print the graph as Mermaid, and run nothing'),
  ],
  groups: ['workers', 'reporting', 'cluster'],
  examples: `Examples:
  gangsaw flow nightly.flow --dry-run
  gangsaw flow nightly.flow -j 8 --resume

  # nightly.flow
  fetch:exec:{"command":"scp web:/var/log/app.log ."}
  errors:split:{"after":["fetch"],"path":"app.log","command":["grep","ERROR"],"output":"errors.log"}`,
};

export async function main(argv: readonly string[]): Promise<number> {
  const { flags, operands } = parseFlags<{ dryRun?: boolean; graph?: boolean }>(argv, SYNTAX);
  const [file] = operands;
  if (file === undefined || operands.length > 1) throw usageError('flow takes one file: gangsaw flow FILE');
  const graph = readFlow(file);
  if (flags.graph || flags.dryRun) {
    print(
      flags.graph
        ? mermaidOf(graph)
        : graph.waves
            .map((wave, index) => `wave ${index + 1}: ${wave.map(({ id }) => id).join(' ')}\n`)
            .join(''),
    );
    return 0;
  }
  return inSession(flags, { output: 1, inputs: [file] }, async ({ manager: { host }, screen }) => {
    if (graph.jobs.size >= LARGE_FLOW_JOBS) await collectGarbageSooner(host);
    const { jobs, exitStatus } = await conduct(host, file, graph, host.sharedOutput!, flags);
    const unchanged = Object.values(jobs).filter(({ status }) => status === 'unchanged').length;
    if (unchanged > 0)
      screen.notice({
        level: 'info',
        text: `${plural(unchanged, 'job')} unchanged since the last run, and not run again`,
      });
    return exitStatus;
  });
}

/** V8 lets its heap grow to four times what is live, which for a large flow is hundreds of MiB of garbage. */
async function collectGarbageSooner(host: JobHost): Promise<void> {
  // A cluster's runner sets the same flag as it loads. If it cannot start, the engine reports that.
  await host.whenStarted();
  process.getBuiltinModule('node:v8').setFlagsFromString('--heap-growing-percent=30');
}
