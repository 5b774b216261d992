import { recordEdgesOf } from '../../containers/formats.js';
import { unpackBytes } from '../../input/archives/unpack-bytes.js';
import type { Container } from '../../input/containers/container.js';
import { BufferSource } from '../../input/sources/buffer-source.js';
import { describeFailure, isRetryable } from '../../model/failure.js';
import type { Footprint } from '../../model/footprint.js';
import type { Outcome } from '../../model/ports.js';
import type { Source } from '../../model/source.js';
import type { SideEffects } from '../../model/verdict.js';
import type { FilterWorker } from '../../model/worker.js';
import { collecting } from '../../output/collecting.js';
import { packingShownBy } from '../../output/packing/packings.js';
import { isKill, wasKilledFromOutside } from '../../plan/kills.js';
import type { Guard } from '../../posix/processes/guard.js';
import { namedPartsOf } from '../../protocol/named-parts.js';
import { readableOf } from '../../protocol/output-parts.js';
import { containerShownBy } from '../../records/binary.js';
import { compressionOf } from '../../records/compressions.js';
import type { RunSample, SampleFile, SampleRequest, SampleResult, SampleRun } from '../../trial/ports.js';
import type { Job } from '../job.js';
import type { JobHost } from '../job-host.js';
import type { Stageable } from '../setup/holding.js';
import { RunClock } from './run-clock.js';

const NO_EFFECTS: SideEffects = { overwritten: [] };

export interface SampleHost extends Pick<JobHost, 'submit' | 'store'> {
  readonly temp: Guard;
}

export interface SampleCommand {
  /** As the command's spec has it, before a runner has prepared it. */
  readonly worker: FilterWorker;
  /** For GANGSAW_FILE. */
  readonly path: string;
  readonly numbersLines: boolean;
  /** The job stays on a cluster's client, and so do its samples. */
  readonly local?: boolean;
  readonly stageable?: Stageable;
  /** Set where each sample must first be made into a file. */
  readonly container?: Container;
  readonly yields?: boolean;
  /** Where this is set, each run is watched. */
  readonly onFootprint?: (footprint: Footprint) => void;
}

/**
 * Runs each sample as a job of its own, so that it takes a slot like any work, on this host or on an agent.
 */
export function sampleRunner(host: SampleHost, command: SampleCommand, signal: AbortSignal): RunSample {
  return (request) => new SampleJob(host, command, request, signal);
}

class SampleJob implements SampleRun {
  readonly result: Promise<SampleResult>;
  readonly #job: Job;
  /** The FILE of each `{out:FILE}`. */
  readonly #furtherFiles: readonly string[];
  readonly #clock: RunClock;
  #ms = 0;
  #isOverLimit = false;
  #outcome: Outcome | undefined;

  constructor(
    host: SampleHost,
    { worker, path, numbersLines, local, stageable, container, yields, onFootprint }: SampleCommand,
    request: SampleRequest,
    signal: AbortSignal,
  ) {
    signal.throwIfAborted();
    const { input, position, seesOwnChanges, stagedStdin: stdin } = request;
    const staged = stageable && stdin ? { ...stageable, stdin } : worker.staged;
    const line = numbersLines ? position.line : undefined;
    const confined = { attempt: 1, ...position, line, seesOwnChanges, yields };
    const { destination, bytes } = collecting();
    this.#clock = new RunClock(request, () => this.#stopOverLimit());
    this.#furtherFiles = worker.files?.further ?? [];
    const open = async (): Promise<Source> => new BufferSource((await container?.fileOf(input)) ?? input);
    this.#job = host.submit({
      input: { kind: 'generated', name: path, open, version: undefined },
      output: { kind: 'shared', destination, order: 'done' },
      options: { retries: 0, local },
      spec: () =>
        Promise.resolve({
          worker: {
            ...worker,
            confined,
            staged,
            held: undefined,
            sharesCores: undefined,
            isWatched: onFootprint && true,
          },
          header: 'first',
          identity: {},
        }),
      sampleListener: {
        started: (hasRead) => this.#clock.start(hasRead),
        ended: (outcome) => {
          if ('footprint' in outcome && outcome.footprint) onFootprint?.(outcome.footprint);
          this.#onEnded(outcome);
        },
      },
    });
    const cancel = (): void => this.#job.cancel();
    signal.addEventListener('abort', cancel);
    this.result = this.#job.summary.then(({ error }) => {
      this.#clock.stop();
      signal.removeEventListener('abort', cancel);
      signal.throwIfAborted();
      return this.#resultOf(bytes(), error, host);
    });
  }

  limitTo(ms: number): void {
    const mayRunOn = !this.#outcome || wasKilledFromOutside(this.#outcome);
    if (mayRunOn) this.#clock.limitTo(ms);
  }

  #onEnded(outcome: Outcome): void {
    this.#ms = this.#clock.elapsedMs;
    this.#clock.stop();
    // A deferred attempt never ran, and the plan starts another.
    if (outcome.kind !== 'deferred') this.#outcome = outcome;
  }

  #stopOverLimit(): void {
    this.#isOverLimit = true;
    this.#job.cancel();
  }

  /** `error` is the job's, which may have failed before any attempt. */
  async #resultOf(printed: Buffer, error: string | undefined, host: SampleHost): Promise<SampleResult> {
    const outcome = this.#outcome;
    const reported = outcome?.kind === 'done' || outcome?.kind === 'failed' ? outcome.effects : undefined;
    const effects = {
      ...(reported ?? NO_EFFECTS),
      ...(this.#isOverLimit ? { exceeded: 'time' as const } : {}),
    };
    const result = {
      output: printed,
      isCompressed: false,
      files: new Map(),
      removed: [],
      effects,
      ms: this.#ms,
    };
    if (outcome?.kind === 'done' && !this.#isOverLimit) {
      const leftInputUnread = outcome.unreadFrom !== undefined;
      return {
        ...result,
        ending: { kind: 'succeeded', leftInputUnread, hidesFailure: outcome.hiddenStatus !== undefined },
        report: outcome.report,
        ...(await outputsIn(printed, this.#furtherFiles, host)),
      };
    }
    const failure = outcome?.kind === 'failed' ? outcome.failure : undefined;
    const cause = failure ? describeFailure(failure) : (error ?? 'it was stopped');
    if (failure && isKill(failure)) return { ...result, ending: { kind: 'killed', cause } };
    return {
      ...result,
      ending: { kind: 'failed', cause, isRetryable: failure ? isRetryable(failure) : error === undefined },
    };
  }
}

/** Two works' archives or containers are not the serial run's bytes, but they hold the same records. */
async function outputsIn(
  printed: Buffer,
  further: readonly string[],
  { temp }: SampleHost,
): Promise<Pick<SampleResult, 'output' | 'isCompressed' | 'hasContainer' | 'files' | 'removed'>> {
  const { main, removed, ...parts } = namedPartsOf(readableOf(printed), { further, hasHeldFiles: true });
  let hasContainer = false;
  /** Unset for plain bytes, and for those that only begin like a container or an archive. */
  async function unpacked(packed: Buffer, mayBeArchive: boolean): Promise<Buffer | undefined> {
    const container = containerShownBy(packed);
    hasContainer ||= container !== undefined;
    const records = container && (await recordEdgesOf(container, packed, Infinity));
    if (records) return Buffer.from(records.head, 'latin1');
    return mayBeArchive ? contentsOf(packed, temp) : undefined;
  }
  const files = new Map<string, SampleFile>();
  for (const { name, kind, start, end } of parts.files) {
    const bytes = printed.subarray(start, end);
    const isPacked = kind !== 'declared' && packingShownBy(bytes) !== undefined;
    files.set(name, { kind, bytes: (await unpacked(bytes, isPacked)) ?? bytes });
  }
  const output = printed.subarray(0, main.end);
  const plain = await unpacked(output, typeof compressionOf(output) !== 'string');
  return { output: plain ?? output, isCompressed: plain !== undefined, hasContainer, files, removed };
}

/** Unset for bytes that only begin like an archive. */
async function contentsOf(packed: Buffer, guard: Guard): Promise<Buffer | undefined> {
  const chunks: Buffer[] = [];
  const isArchive = await unpackBytes(packed, guard, (chunk) => chunks.push(Buffer.from(chunk)));
  return isArchive ? Buffer.concat(chunks) : undefined;
}
