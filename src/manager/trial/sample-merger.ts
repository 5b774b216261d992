import { scriptFilterOf } from '../../commands/checks/script-filter.js';
import { probesHeader } from '../../commands/job-plan.js';
import { SumMerge } from '../../output/merges/sum.js';
import { Spool, type SpoolStore } from '../../output/spool.js';
import type { PartOutputs, RunSample, SampleMerger } from '../../trial/ports.js';
import { stripperFor, type StrippedJob } from '../setup/strippers.js';
import { sampleRunner, type SampleHost } from './sample-jobs.js';

const NO_BYTES = Buffer.alloc(0);

export interface MergedJob extends StrippedJob {
  readonly path: string;
  readonly signal: AbortSignal;
}

/** Puts the outputs for a sample's parts together with the job's own header rule and sum. */
export class JobSampleMerger implements SampleMerger {
  readonly given: string | undefined;
  readonly probesHeader: boolean;
  readonly #host: SampleHost;
  readonly #job: MergedJob;

  constructor(host: SampleHost, job: MergedJob, given: string | undefined) {
    this.#host = host;
    this.#job = job;
    this.given = given;
    this.probesHeader = probesHeader(job.plan);
  }

  join({ first, second, headerOutput }: PartOutputs): Buffer {
    return withSpools(this.#host.store, (spoolOf) => {
      const headerBytes = this.#headerBytesOf(spoolOf(first), spoolOf(second), headerOutput);
      return Buffer.concat([first, second.subarray(headerBytes)]);
    });
  }

  sum(outputs: PartOutputs): Buffer {
    return withSpools(this.#host.store, (spoolOf) => {
      const [first, second, sum] = [spoolOf(outputs.first), spoolOf(outputs.second), spoolOf(NO_BYTES)];
      const merge = new SumMerge();
      merge.add(first, 0, NO_BYTES);
      // The header's share of a sum is subtracted, and not stripped.
      merge.add(second, this.#headerBytesOf(first, second, NO_BYTES), outputs.headerOutput);
      merge.finish(sum);
      return sum.read();
    });
  }

  /** On a cluster, the merge runs on the client. */
  async runnerFor(script: string): Promise<RunSample> {
    const { path, signal } = this.#job;
    const worker = await scriptFilterOf(script);
    return sampleRunner(this.#host, { worker, path, numbersLines: false, local: true }, signal);
  }

  /** How much of the second output is stripped. */
  #headerBytesOf(first: Spool, second: Spool, headerOutput: Buffer): number {
    const stripper = stripperFor(this.#job);
    stripper?.bytesToStrip(first, true, headerOutput);
    return stripper?.bytesToStrip(second, false, headerOutput) ?? 0;
  }
}

/** Frees every spool that `use` has made. */
function withSpools(store: SpoolStore, use: (spoolOf: (bytes: Buffer) => Spool) => Buffer): Buffer {
  const spools: Spool[] = [];
  try {
    return use((bytes) => {
      const spool = new Spool(store);
      spools.push(spool);
      spool.append(bytes);
      return spool;
    });
  } finally {
    for (const spool of spools) spool.free();
  }
}
