import type { Task } from '../manager/task.js';
import type { StreamingReport } from '../model/worker.js';

/** What one job's mapper reported for the header alone, and how many later works read the header again. */
interface HeaderTally {
  ofHeader?: StreamingReport;
  repeats: number;
}

/** What the scripts' committed attempts reported, added up. */
export class Counters {
  readonly #totals = new Map<string, number>();
  readonly #jobs: HeaderTally[] = [];
  #status: string | undefined;

  /** Returns the listener for one job's reports. */
  listener(): Task['onReport'] {
    const job: HeaderTally = { repeats: 0 };
    this.#jobs.push(job);
    return (report, read) => {
      if (read === 'headerAlone') {
        job.ofHeader = report;
        return;
      }
      if (read === 'headerAgain') job.repeats++;
      add(this.#totals, report, 1);
      this.#status = report.status ?? this.#status;
    };
  }

  /**
   * The lines to print: the last status, and each counter.
   * What a mapper counts for a header is counted once, as its output is kept once.
   */
  lines(): string[] {
    const totals = new Map(this.#totals);
    for (const { ofHeader, repeats } of this.#jobs) if (ofHeader) add(totals, ofHeader, -repeats);
    const counters = [...totals.keys()].sort().map((name) => `counter ${name}: ${totals.get(name)}`);
    return this.#status ? [`status: ${this.#status}`, ...counters] : counters;
  }
}

function add(totals: Map<string, number>, { counters }: StreamingReport, times: number): void {
  for (const { name, amount } of counters) totals.set(name, (totals.get(name) ?? 0) + times * amount);
}
