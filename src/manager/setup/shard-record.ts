import { planOfGenerated } from '../../commands/decide.js';
import { statsAt } from '../../input/changes/fingerprint.js';
import { renameProofStampOf } from '../../input/changes/stamps.js';
import { Input } from '../../input/input.js';
import { PiecedSource } from '../../input/sources/pieced-source.js';
import {
  differencesBetween,
  reasonNotToResume,
  withoutWrittenFiles,
} from '../../input/changes/identity-changes.js';
import type { Identity } from '../../model/identity.js';
import { isS3 } from '../../model/url.js';
import { collecting } from '../../output/collecting.js';
import type { JobAccount } from '../../output/directory/job-account.js';
import type { FinishedOutputs, Shard } from '../../output/directory/output-directory.js';
import { JobOutput } from '../../output/job-output.js';
import { discardPartialRun, hasPartialRun } from '../../output/partial-run.js';
import { resolveTarget } from '../../output/paths.js';
import type { Sink } from '../../output/sinks/sink.js';
import { Spool } from '../../output/spool.js';
import type { Context } from '../engine/context.js';
import type { Task } from '../task.js';
import { identityOfTask } from './job-identity.js';
import type { JobSetup } from './job-setup.js';
import { shapeOf } from './shape.js';

interface ShardJob extends Pick<JobSetup, 'spec' | 'commandVersion' | 'runner'> {
  readonly task: Task;
  readonly shard: Shard;
  /** The input's, from before the job reads it, so that a change in between shows in the next run. */
  readonly version: string | undefined;
}

/** Spares a job of `--output-dir` a second run, and puts its first on record. */
export class ShardRecord {
  readonly #context: Context;
  readonly #job: ShardJob;
  readonly #finished: FinishedOutputs;
  readonly #identity: Identity;

  constructor(context: Context, job: ShardJob, finished: FinishedOutputs) {
    this.#context = context;
    this.#job = job;
    this.#finished = finished;
    this.#identity = identityOfTask({ ...job, unordered: context.unordered });
  }

  /** The setup of a job with nothing left to do, if an earlier run has made this very output. */
  async setupIfFinished(): Promise<JobSetup | undefined> {
    const { path } = this.#job.shard;
    const account = await this.#accountIfCurrent();
    const hasRejected = account?.ranges.some(({ record }) => record !== undefined);
    if (!account || (hasRejected && !this.#context.rejects)) return undefined;
    // The earlier run may have been killed between the rename and the removal of the side files.
    if (!hasPartialRun(path)) discardPartialRun(resolveTarget(path));
    this.#rejectAgain(account);
    this.#job.task.onReads?.(this.#finished.get(this.#job.shard.name)?.finished?.identity.reads ?? {});
    this.#context.notice('info', 'skipping the outputs that are finished and unchanged', 'finished outputs');
    return this.#setupOf(account);
  }

  /** The entry holds only once the file has its name, so no finished output is ever off the record. */
  recordWhenComplete(sink: Sink, account: JobAccount, reads: Identity['reads']): void {
    sink.onStamp?.((stamp) => {
      const finished = { identity: { ...this.#identity, reads }, output: stamp, account };
      this.#finished.add({ name: this.#job.shard.name, finished });
    });
  }

  /** On a resume, the account of the job that made this output, if neither has changed since. */
  async #accountIfCurrent(): Promise<JobAccount | undefined> {
    const { name, path, resume, allowChanged = false } = this.#job.shard;
    const finished = resume ? this.#finished.get(name)?.finished : undefined;
    if (!finished || finished.output !== (await stampAt(path))) return undefined;
    const before = withoutWrittenFiles(finished.identity, finishedIn(this.#finished));
    if (reasonNotToResume(before, this.#identity, allowChanged) === undefined) return finished.account;
    const [change] = differencesBetween(before, this.#identity);
    if (change && change.kind !== 'input')
      this.#context.notice('info', `making finished outputs again: ${change.text}`, 'stale outputs');
    return undefined;
  }

  /** Every run writes the --rejects file anew. */
  #rejectAgain({ ranges, terminator }: JobAccount): void {
    const { store, rejects } = this.#context;
    for (const { record } of ranges) {
      if (record === undefined) continue;
      const spool = Spool.from(store, [Buffer.from(record, 'base64')]);
      try {
        rejects?.write(spool, Buffer.from(terminator, 'latin1'));
      } finally {
        spool.free();
      }
    }
  }

  /** Neither the input nor the output is opened. */
  #setupOf({ ranges, counts }: JobAccount): JobSetup {
    const { spec, commandVersion, runner } = this.#job;
    const input = new Input(new PiecedSource([]));
    const planned = { spec, commandVersion, runner, plan: planOfGenerated(false), input, journal: undefined };
    const output = new JobOutput({
      destination: collecting().destination,
      store: this.#context.store,
      terminator: Buffer.alloc(0),
      merge: { add: () => {}, finish: () => {}, counts },
    });
    const restored = ranges.map(({ record, ...range }) => ({
      ...range,
      rejected: record !== undefined,
      outputBytes: 0,
    }));
    const size = ranges.at(-1)?.end ?? 0;
    return {
      ...planned,
      output,
      restored,
      isSkipped: true,
      estimateSize: () => size,
      shape: shapeOf(planned, size),
    };
  }
}

function* finishedIn(outputs: FinishedOutputs): Generator<{ readonly identity: Identity }> {
  for (const { finished } of outputs.values()) if (finished) yield finished;
}

/**
 * Unset where the output is not there. One that cannot be looked at is made again, which says what is wrong.
 */
async function stampAt(path: string): Promise<string | undefined> {
  if (isS3(path)) {
    const { S3Output } = await import('../../output/s3/upload.js');
    return new S3Output(path, new AbortController().signal).etag().catch(() => undefined);
  }
  const stats = statsAt(path);
  return stats && renameProofStampOf(stats);
}
