/** What Hadoop Streaming tells a script in its environment, and hears from it on stderr. */
import type { AttemptRequest } from '../model/ports.js';
import type { StreamingReport, StreamingTask } from '../model/worker.js';

/**
 * A script that makes up a name for each record must not fill the memory.
 * Past this limit, its lines are plain stderr.
 */
const COUNTERS_MAX = 10_000;
const REPORT_LINE = /^reporter:(?:counter:([^,\n]*,[^,\n]*), *([+-]?\d+)[ \r]*|status:([^\n]*))\n/gm;

/** Each under its present name, and the one that it had before Hadoop 2. */
export function streamingVariables(
  { phase, index, reducers }: StreamingTask,
  {
    path,
    range,
    position: start = range.start,
    attempt,
  }: Pick<AttemptRequest, 'path' | 'range' | 'position' | 'attempt'>,
): Record<string, string | number | undefined> {
  const isMap = phase === 'map';
  const number = isMap ? `${index}${String(start).padStart(15, '0')}` : String(index).padStart(6, '0');
  const task = `gangsaw_0001_${isMap ? 'm' : 'r'}_${number}`;
  const variables: [name: string, oldName: string, value: string | number | undefined][] = [
    ['mapreduce_map_input_file', 'map_input_file', isMap ? path : undefined],
    ['mapreduce_map_input_start', 'map_input_start', isMap ? start : undefined],
    ['mapreduce_task_ismap', 'mapred_task_is_map', String(isMap)],
    ['mapreduce_task_partition', 'mapred_task_partition', index],
    ['mapreduce_job_reduces', 'mapred_reduce_tasks', reducers],
    ['mapreduce_job_id', 'mapred_job_id', 'job_gangsaw_0001'],
    ['mapreduce_task_id', 'mapred_tip_id', `task_${task}`],
    ['mapreduce_task_attempt_id', 'mapred_task_id', `attempt_${task}_${attempt - 1}`],
  ];
  return Object.fromEntries(
    variables.flatMap(([name, oldName, value]) => [
      [name, value],
      [oldName, value],
    ]),
  );
}

/** Takes the `reporter:` lines out of one attempt's stderr. */
export class ReportReader {
  /** By `GROUP,NAME`, a character for each byte. */
  readonly #counters = new Map<string, number>();
  #status: string | undefined;

  get report(): StreamingReport {
    const counters = [...this.#counters].map(([name, amount]) => ({ name: textOf(name), amount }));
    return { counters, status: this.#status && textOf(this.#status).trim() };
  }

  /** Gives the other lines. */
  take(lines: Buffer): Buffer {
    if (!lines.includes('reporter:')) return lines;
    const rest = lines
      .toString('latin1')
      .replace(REPORT_LINE, (line: string, name?: string, amount?: string, status?: string) => {
        if (name === undefined) this.#status = status;
        else if (this.#counters.size >= COUNTERS_MAX && !this.#counters.has(name)) return line;
        else this.#counters.set(name, (this.#counters.get(name) ?? 0) + Number(amount));
        return '';
      });
    return Buffer.from(rest, 'latin1');
  }
}

function textOf(latin1: string): string {
  return Buffer.from(latin1, 'latin1').toString();
}
