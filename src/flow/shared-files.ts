import { dirname } from 'node:path';
import { statsAt } from '../input/changes/fingerprint.js';
import { usageError } from '../model/errors.js';
import { isStdin } from '../model/stdin.js';
import { fdNamedBy, realPathOf } from '../output/paths.js';
import { appendTo } from './append-to.js';
import { filesReadBy, outputDirOf, outputOf, type FileWait, type FlowJob } from './classes.js';
import { Graph } from './graph.js';

/** The order of a file's writers is checked pair by pair. */
const WRITERS_PER_FILE_MAX = 1000;

/**
 * Makes each job wait for those whose `output` it reads, unless `after` puts it before them.
 * Refuses two jobs that write one file in no set order.
 */
export function orderBySharedFiles(written: Graph, file: string): Graph {
  const writers = writersByFile(written);
  for (const jobs of writers.values()) refuseTooManyWriters(jobs, file);
  const waits = fileWaitsOf(written, writers);
  const withWaits = (job: FlowJob): FlowJob => (waits.has(job) ? { ...job, fileWaits: waits.get(job) } : job);
  const graph = waits.size === 0 ? written : new Graph([...written.jobs.values()].map(withWaits), file);
  for (const jobs of (graph === written ? writers : writersByFile(graph)).values())
    refuseUnorderedWriters(jobs, graph, file);
  return graph;
}

/** The jobs that replace each file, by its real path, in the order of their waves. */
export function writersByFile(graph: Graph): Map<string, FlowJob[]> {
  const writers = new Map<string, FlowJob[]>();
  for (const job of graph.waves.flat()) {
    const output = replacedFileOf(job);
    if (output !== undefined) appendTo(writers, realPathOf(output), job);
  }
  return writers;
}

/** A job's `outputDir` or `output`, unless that is a descriptor, FIFO or device, which is written through. */
export function replacedFileOf(job: FlowJob): string | undefined {
  const output = outputOf(job);
  if (outputDirOf(job) !== undefined) return output;
  if (output === undefined || fdNamedBy(output) !== undefined) return undefined;
  return statsAt(output)?.isFile() === false ? undefined : output;
}

function fileWaitsOf(graph: Graph, writers: ReadonlyMap<string, FlowJob[]>): Map<FlowJob, FileWait[]> {
  const waits = new Map<FlowJob, FileWait[]>();
  if (writers.size === 0) return waits;
  const readers = new Map<string, FlowJob[]>();
  for (const job of graph.jobs.values()) {
    for (const path of filesReadBy(job).filter((name) => !isStdin(name))) {
      const realPath = realPathOf(path);
      // To read a file in an `outputDir` is to read that directory.
      const written = withDirectoriesAbove(realPath).filter(
        (above) => above === realPath || writers.has(above),
      );
      for (const read of written) appendTo(readers, read, job);
    }
  }

  for (const [realPath, jobs] of writers) {
    // `inputs` may name a directory, and with it every file below.
    const readersOfFile = new Set(withDirectoriesAbove(realPath).flatMap((path) => readers.get(path) ?? []));
    for (const writer of jobs) {
      const candidates = [...readersOfFile].filter((job) => job !== writer && !job.after.includes(writer.id));
      const earlier = graph.ancestorsAmong(candidates, writer);
      for (const reader of candidates)
        if (!earlier.has(reader)) appendTo(waits, reader, { writer: writer.id, path: outputOf(writer)! });
    }
  }
  return waits;
}

function withDirectoriesAbove(path: string): string[] {
  const parent = dirname(path);
  return parent === path ? [path] : [path, ...withDirectoriesAbove(parent)];
}

function refuseTooManyWriters(writers: readonly FlowJob[], file: string): void {
  const extra = writers[WRITERS_PER_FILE_MAX];
  if (!extra) return;
  throw usageError(
    `${file} line ${extra.line}: more than ${WRITERS_PER_FILE_MAX} jobs write ${outputOf(extra)}`,
  );
}

function refuseUnorderedWriters(writers: readonly FlowJob[], graph: Graph, file: string): void {
  for (const [index, later] of writers.entries()) {
    const earlier = writers[index - 1];
    if (!earlier || graph.ancestorsAmong([earlier], later).has(earlier)) continue;
    throw usageError(
      `${file} line ${later.line}: ${earlier.id} and ${later.id} both write ${outputOf(later)}, ` +
        'and neither waits for the other; give them different outputs, or order them with "after"',
    );
  }
}
