import { writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { commandSpecOf } from '../manager/command-spec.js';
import type { JobHost } from '../manager/job-host.js';
import { inOrderTo } from '../manager/task.js';
import type { TrialSubject } from '../manager/trial/job-trial.js';
import { sampleRunner } from '../manager/trial/sample-jobs.js';
import type { Difference } from '../model/verdict.js';
import type { FilterWorker } from '../model/worker.js';
import { collecting } from '../output/collecting.js';
import { firstDifferenceOf } from '../trial/comparison.js';
import { linesOf } from '../trial/lines.js';
import type { Sampler, SampleResult } from '../trial/ports.js';
import { FIRST_POSITION, RUN_MS_MAX, causeOf, succeeded } from '../trial/sample-runs.js';
import { bytesOf } from '../trial/sample.js';

/** Uneven, so that a cut does not fall on a round number of records by luck. */
const WORKS = 3.7;
const SORTS = ['sort', 'sort -n', 'sort -r', 'sort -rn', 'sort -u'];
const DEDUPLICATIONS = ["awk '!seen[$0]++'", 'uniq'];
/** The largest or the smallest of one number from each work. */
const EXTREMES = ['sort -g | tail -n 1', 'sort -g | head -n 1'];

export type CheckSubject = Pick<TrialSubject, 'path' | 'options' | 'worker' | 'input'>;

export type MergeFinding = { readonly records: number } & (
  | { readonly kind: 'agrees' }
  | { readonly kind: 'differs'; readonly difference: Difference }
  | {
      readonly kind: 'fails';
      readonly run: 'whole' | 'split';
      readonly cause: string;
      readonly stderr?: string;
    }
);

type Output = { readonly bytes: Buffer } | { readonly cause: string };

/** Compares a command's output for a sample with the merged outputs for its parts. */
export class MergeCheck {
  readonly #host: JobHost;
  readonly #subject: CheckSubject;
  readonly #sample: Buffer;
  readonly #records: number;
  readonly #whole: Promise<SampleResult>;
  /** The parts' outputs, one after another. */
  #joined: Promise<Output> | undefined;

  private constructor(host: JobHost, subject: CheckSubject, sample: Buffer, records: number) {
    this.#host = host;
    this.#subject = subject;
    this.#sample = sample;
    this.#records = records;
    this.#whole = this.#runConfined(subject.worker, sample);
  }

  static async of(host: JobHost, subject: CheckSubject, sampler: Sampler, size: number): Promise<MergeCheck> {
    const records = [...sampler.leading, ...(await sampler.spread(size, 0))];
    return new MergeCheck(host, subject, Buffer.concat([sampler.header, bytesOf(records)]), records.length);
  }

  async compare(merge: string): Promise<MergeFinding> {
    const records = this.#records;
    const whole = await this.#whole;
    if (!succeeded(whole))
      return { kind: 'fails', records, run: 'whole', cause: causeOf(whole), stderr: whole.effects.stderr };
    const merged = await this.#merged(merge);
    if ('cause' in merged) return { kind: 'fails', records, run: 'split', cause: merged.cause };
    if (merged.bytes.equals(whole.output)) return { kind: 'agrees', records };
    return { kind: 'differs', records, difference: firstDifferenceOf(whole.output, merged.bytes) };
  }

  /** The first of the usual merges under which the outputs agree. */
  async findMerge(): Promise<string | undefined> {
    // Where the parts agree as they are, this sample cannot tell one merge from another.
    if ((await this.compare('concat')).kind !== 'differs') return undefined;
    const lines = linesOf((await this.#whole).output).length;
    const candidates = ['sum', ...SORTS, ...DEDUPLICATIONS, ...(lines === 1 ? EXTREMES : [])];
    if (lines < this.#records / WORKS) candidates.push(`head -n ${lines}`, `tail -n ${lines}`);
    for (const merge of candidates) if ((await this.compare(merge)).kind === 'agrees') return merge;
    return undefined;
  }

  /** A merge script is the user's command too, so it runs confined, and not as a job's merge. */
  async #merged(merge: string): Promise<Output> {
    if (merge === 'sum') return this.#runInParts('sum');
    this.#joined ??= this.#runInParts('concat');
    const joined = await this.#joined;
    if (merge === 'concat' || 'cause' in joined) return joined;
    const worker = { kind: 'filter', argv: ['bash', '-c', merge], okExit: [] } as const;
    const result = await this.#runConfined(worker, joined.bytes);
    return succeeded(result) ? { bytes: result.output } : { cause: `the merge ${causeOf(result)}` };
  }

  #runConfined(worker: FilterWorker, input: Buffer): Promise<SampleResult> {
    const { path, options } = this.#subject;
    const command = { worker, path, numbersLines: options.lineNumbers === true };
    const run = sampleRunner(this.#host, command, new AbortController().signal);
    return run({ input, position: FIRST_POSITION, limitMs: RUN_MS_MAX, seesOwnChanges: true }).result;
  }

  async #runInParts(merge: 'sum' | 'concat'): Promise<Output> {
    const { options: given, worker, input } = this.#subject;
    // The input's name says what its format is.
    const path = join(
      this.#host.temp.tempDirectory(),
      basename(input.source.contentName ?? this.#subject.path),
    );
    writeFileSync(path, this.#sample, { mode: 0o600 });
    const options = {
      ...given,
      merge,
      rangeSize: Math.ceil(Math.max(1, this.#sample.length) / WORKS),
      retries: 0,
      timeout: RUN_MS_MAX,
    };
    const confined = { start: 0, slot: 0, seesOwnChanges: true };
    const { destination, bytes } = collecting();
    const job = this.#host.submit({
      input: { kind: 'path', path },
      output: inOrderTo(destination),
      options,
      spec: async () => ({ ...(await commandSpecOf(options)), worker: { ...worker, confined } }),
    });
    const { error } = await job.summary;
    return error === undefined ? { bytes: bytes() } : { cause: error.replaceAll(path, this.#subject.path) };
  }
}
