import { basename } from 'node:path';
import { isStdin } from '../model/stdin.js';
import { isUrl } from '../model/url.js';
import { realPathOf } from '../output/paths.js';
import { filesReadBy, outputOf, type FlowJob } from './classes.js';
import { Graph } from './graph.js';
import { writersByFile } from './shared-files.js';

const IDS_SHOWN_MAX = 8;
/** What parts a file's own name from the rest of a command, or of its JSON. */
const NAME_SEPARATORS = /\\[nt]|[\s"'`\\/<>|;&(){}[\]=,:]+/;

/**
 * For a run on a cluster. A flow's `path`, `inputs` and `output` are the client's files, so a command that
 * may write or read one is made local, unless its job says where it runs.
 */
export function withLocalJobs(graph: Graph, file: string, notice: (text: string) => void): Graph {
  const jobs = [...graph.jobs.values()];
  const mayWrite = possibleWriters(graph);
  const fileNames = new Set(jobs.flatMap(filesOf).map((path) => basename(path)));
  const local = new Set(
    jobs.filter((job) => {
      if ((job.class !== 'exec' && job.class !== 'module') || job.settings.local !== undefined) return false;
      return mayWrite.has(job) || filesReadBy(job).length > 0 || namesAnyOf(job, fileNames);
    }),
  );
  if (local.size === 0) return graph;
  const ids = [...local].map(({ id }) => id);
  const shown = ids.slice(0, IDS_SHOWN_MAX).join(', ') + (ids.length > IDS_SHOWN_MAX ? ', …' : '');
  notice(`running ${shown} on this host, where the flow's files are; "local": false sends a job to an agent`);
  const madeLocal = (job: FlowJob): FlowJob =>
    ({ ...job, settings: { ...job.settings, local: true } }) as FlowJob;
  return new Graph(
    jobs.map((job) => (local.has(job) ? madeLocal(job) : job)),
    file,
  );
}

/** The jobs that come before a reader of a file which is no job's `output`. */
function possibleWriters(graph: Graph): Set<FlowJob> {
  const outputs = writersByFile(graph);
  const hasNoKnownWriter = (path: string): boolean =>
    !isStdin(path) && !isUrl(path) && !outputs.has(realPathOf(path));
  const readers = [...graph.jobs.values()].filter((job) => filesReadBy(job).some(hasNoKnownWriter));
  const earlier = new Set(readers.flatMap((reader) => graph.predecessorsOf(reader)));
  for (const job of earlier) for (const predecessor of graph.predecessorsOf(job)) earlier.add(predecessor);
  return earlier;
}

function filesOf(job: FlowJob): string[] {
  const paths = [...filesReadBy(job), outputOf(job) ?? []].flat();
  return paths.filter((path) => !isStdin(path) && !isUrl(path) && !path.startsWith('/dev/'));
}

function namesAnyOf(job: FlowJob, fileNames: ReadonlySet<string>): boolean {
  const given = job.class === 'exec' ? job.settings.command : { ...job.settings, after: undefined };
  const text = JSON.stringify(given);
  // The second split finds a quoted name that has a space in it.
  const words = [...text.split(NAME_SEPARATORS), ...text.split(/["'\\/]/)];
  return words.some((word) => fileNames.has(word));
}
