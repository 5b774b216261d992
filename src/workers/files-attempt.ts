import { mkdirSync, readdirSync, rm, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname } from 'node:path';
import { BufferSource } from '../input/sources/buffer-source.js';
import { GangsawError, codeOf, explain } from '../model/errors.js';
import { failureOf, type Failure } from '../model/failure.js';
import {
  hasOutput,
  type Attempt,
  type AttemptListener,
  type AttemptRequest,
  type Outcome,
  type Progress,
} from '../model/ports.js';
import type { FeedSource } from '../model/source.js';
import { markerOf } from '../model/work-files.js';
import type { FilterWorker, StagedFile } from '../model/worker.js';
import { isDiskFull } from '../posix/files/disk-full.js';
import type { Guard } from '../posix/processes/guard.js';
import { sizesTrailer } from '../protocol/output-parts.js';
import { FileCollector } from './collect.js';
import { Staging } from './staging.js';
import { variablesOf, workPathsOf, type WorkPaths } from './work-paths.js';

/**
 * A filter's attempt lasts until its stdout is closed. With a second descriptor for that, it also waits for a
 * descendant that writes one of the files, as in `tee >(gzip >{out})`.
 */
const RUN_COMMAND = 'exec "$@" 18>&1';
const NO_BYTES = Buffer.alloc(0);
/** Lies in the stdin of a command that opens its input, so that a read there shows. */
const DECOY = Buffer.from('\n');

export interface FilesAttemptOptions {
  readonly worker: FilterWorker;
  readonly request: AttemptRequest<FeedSource>;
  readonly listener: AttemptListener;
  readonly guard: Guard;
  /** Makes an empty directory for the placeholders' files, which the attempt removes. */
  readonly makeDirectory: () => string;
  /** For a confined worker: where to write a file that the command is to find at this path. */
  readonly locate?: (path: string) => string;
  /** Starts the filter's own attempt. */
  readonly start: (
    worker: FilterWorker,
    request: AttemptRequest<FeedSource>,
    listener: AttemptListener,
  ) => Attempt;
}

/**
 * A filter's attempt whose command takes paths. The work is first written to a file, where the command reads
 * one. Once the command has exited, its placeholders' files become the attempt's output.
 */
export class FilesAttempt implements Attempt {
  readonly #options: FilesAttemptOptions;
  readonly #collector: FileCollector;
  #directory: string | undefined;
  /** Set where the work is in a file. */
  #staging: Staging | undefined;
  #attempt: Attempt | undefined;

  constructor(options: FilesAttemptOptions) {
    this.#options = options;
    this.#collector = new FileCollector(options.request.output);
    this.#begin().catch((error: unknown) => this.#end(failedBy(error)));
  }

  progress(): Progress {
    const progress = this.#attempt?.progress() ?? { consumed: 0, produced: 0 };
    const staging = this.#staging;
    // An agent fetches more of a work only as it is consumed, so until the command starts, staging counts.
    const readsStdin = this.#attempt !== undefined && this.#options.worker.staged?.stdin === 'work';
    if (!staging || readsStdin) return progress;
    return { consumed: staging.consumed, produced: progress.produced, waiting: staging.isWaiting };
  }

  trim(keepShare: number): void {
    if (this.#staging) this.#options.listener.trimmed(this.#options.request.range.end);
    else this.#attempt?.trim?.(keepShare);
  }

  stop(how: 'ask' | 'force'): void {
    this.#collector.isStopped = true;
    this.#staging?.stop();
    this.#attempt?.stop(how);
  }

  async #begin(): Promise<void> {
    const { worker, listener, locate, start } = this.#options;
    const paths = this.#makePaths();
    const targets =
      worker.staged?.files.map((file) => ({ ...file, path: locate!(file.path) })) ??
      (paths?.in === undefined ? [] : [{ path: paths.in }]);
    const request = targets.length > 0 ? await this.#stage(targets) : this.#options.request;
    if (this.#collector.isStopped) return this.#end({ kind: 'deferred' });
    const ended = (outcome: Outcome): void =>
      void this.#outcomeWithFiles(outcome, paths)
        .catch((error: unknown) => failedBy(explain("cannot read the command's output file", error)))
        .then((final) => this.#end(final));
    this.#attempt = start(paths ? withPaths(worker, paths) : worker, request, { ...listener, ended });
  }

  #makePaths(): WorkPaths | undefined {
    const { worker, request, makeDirectory } = this.#options;
    if (!worker.files) return undefined;
    try {
      this.#directory = makeDirectory();
      const paths = workPathsOf(this.#directory, worker.files, request);
      for (const path of Object.values(variablesOf(paths))) mkdirSync(dirname(path));
      return worker.files.hasIn && worker.staged ? { ...paths, in: worker.staged.files[0]?.path } : paths;
    } catch (error) {
      throw explain(`cannot make a temporary directory in ${tmpdir()}`, error);
    }
  }

  /** Gives the request for the filter, whose range is then that of its stdin alone. */
  async #stage(targets: readonly StagedFile[]): Promise<AttemptRequest<FeedSource>> {
    const { worker, request, guard } = this.#options;
    const { stdin = 'nothing', pairFormat = request.layout.format } = worker.staged ?? {};
    const chunks: Buffer[] = stdin === 'decoy' ? [DECOY] : [];
    const keep = stdin === 'work' ? (chunk: Buffer): void => void chunks.push(Buffer.from(chunk)) : undefined;
    this.#staging = new Staging(request);
    await this.#staging.run(targets, pairFormat, guard, keep).catch((error: unknown) => {
      throw codeOf(error) === 'ENOSPC' || this.#isDiskFull() ? diskFull() : error;
    });
    const source = new BufferSource(Buffer.concat(chunks));
    const range = { start: 0, end: source.size };
    return { ...request, source, range, header: NO_BYTES, position: request.range.start };
  }

  async #outcomeWithFiles(outcome: Outcome, paths: WorkPaths | undefined): Promise<Outcome> {
    if (outcome.kind === 'deferred' || !paths) return outcome;
    // With no room, a command may fail, or cut its output short and succeed. No record is at fault.
    if (this.#isDiskFull()) return failedBy(diskFull());
    if (!hasOutput(outcome)) return outcome;
    const failure = outcome.kind === 'done' && this.#missingOutput(paths, outcome.noResult !== undefined);
    if (failure) return { kind: 'failed', failure };
    if (paths.out !== undefined) await this.#collect(paths.out);
    const sizes: number[] = [];
    for (const path of paths.further) sizes.push(await this.#collect(path));
    this.#options.request.output.append(sizesTrailer(sizes));
    return outcome;
  }

  #isDiskFull(): boolean {
    return isDiskFull(this.#directory ?? tmpdir());
  }

  /** A further output may be left out, unless the command has written something else in its place. */
  #missingOutput(paths: WorkPaths, hasNoResult: boolean): Failure | undefined {
    const outputs = [
      { placeholder: '{out}', path: paths.out, isOptional: hasNoResult },
      ...(this.#options.worker.files?.further ?? []).map((file, index) => ({
        placeholder: `{out:${file}}`,
        path: paths.further[index],
        isOptional: true,
      })),
    ];
    for (const { placeholder, path, isOptional } of outputs) {
      if (path === undefined || isFile(path)) continue;
      const [instead] = readdirSync(dirname(path));
      if (instead !== undefined || !isOptional) return { kind: 'leftNoFile', placeholder, instead };
    }
    return undefined;
  }

  async #collect(path: string): Promise<number> {
    return isFile(path) ? this.#collector.collect(path) : 0;
  }

  async #end(outcome: Outcome): Promise<void> {
    const directory = this.#directory;
    // The guard removes whatever cannot be removed now.
    if (directory) await new Promise((done) => rm(directory, { recursive: true, force: true }, done));
    this.#options.listener.ended(outcome);
  }
}

export function diskFull(): GangsawError {
  return new GangsawError(`cannot write a work's files: ${tmpdir()} is full; free some room, or set TMPDIR`);
}

export function failedBy(error: unknown): Outcome {
  return { kind: 'failed', failure: failureOf(error) };
}

function isFile(path: string): boolean {
  return statSync(path, { throwIfNoEntry: false })?.isFile() === true;
}

function withPaths(worker: FilterWorker, paths: WorkPaths): FilterWorker {
  const variables = variablesOf(paths);
  const command = worker.argv.map((word) => {
    const [variable, path] = Object.entries(variables).find(([name]) => word.endsWith(markerOf(name))) ?? [];
    return variable === undefined ? word : `${word.slice(0, -markerOf(variable).length)}${path}`;
  });
  const script = RUN_COMMAND + (paths.out === undefined ? '' : ' >&2');
  return {
    ...worker,
    argv: ['bash', '-c', script, 'gangsaw', ...command],
    env: { ...worker.env, ...variables },
  };
}
