import type { Task } from '../manager/task.js';
import type { StreamingReport } from '../model/worker.js';

/** What one job's works have counted, what the header alone counts for, and how many read it again. */
interface JobTally {
  readonly totals: Map<string, number>;
  ofHeader?: StreamingReport;
  repeats: number;
}

/** What the scripts' committed attempts reported, added up. */
export class Counters {
  readonly #jobs: JobTally[] = [];
  #status: string | undefined;

  /** Returns the listeners for one job. */
  listeners(): Pick<Task, 'onReport' | 'onStartOver'> {
    const job: JobTally = { totals: new Map(), repeats: 0 };
    this.#jobs.push(job);
    return {
      onReport: (report, read) => {
        if (read === 'headerAlone') {
          job.ofHeader = report;
          return;
        }
        if (read === 'headerAgain') job.repeats++;
        add(job.totals, report, 1);
        this.#status = report.status ?? this.#status;
      },
      onStartOver: () => {
        job.totals.clear();
        job.repeats = 0;
      },
    };
  }

  /**
   * The lines to print: the last status, and each counter.
   * What a mapper counts for a header is counted once, as its output is kept once.
   */
  lines(): string[] {
    const totals = new Map<string, number>();
    for (const job of this.#jobs) {
      for (const [name, amount] of job.totals) totals.set(name, (totals.get(name) ?? 0) + amount);
      if (job.ofHeader) add(totals, job.ofHeader, -job.repeats);
    }
    const counters = [...totals.keys()].sort().map((name) => `counter ${name}: ${totals.get(name)}`);
    return this.#status ? [`status: ${this.#status}`, ...counters] : counters;
  }
}

function add(totals: Map<string, number>, { counters }: StreamingReport, times: number): void {
  for (const { name, amount } of counters) totals.set(name, (totals.get(name) ?? 0) + times * amount);
}
