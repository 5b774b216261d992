import {
  closeSync,
  existsSync,
  mkdirSync,
  openSync,
  readSync,
  readdirSync,
  rm,
  statSync,
  statfsSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname } from 'node:path';
import { GangsawError, STATUS, explain } from '../model/errors.js';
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
import { nextTurn } from '../model/time.js';
import { IN_VARIABLE, markerOf, type WorkFiles } from '../model/work-files.js';
import type { FilterWorker } from '../model/worker.js';
import { sizesTrailer } from '../protocol/output-parts.js';
import { variablesOf, workPathsOf, type WorkPaths } from './work-paths.js';

/** Copies stdin to `{in}`. A copy that fails, unless it was killed, leaves no file and exits with 125. */
const COPY_STDIN =
  `cat >"$${IN_VARIABLE}" || { set -- $?; [ $1 -gt 128 ] && exit $1; ` +
  `rm -f "$${IN_VARIABLE}"; exit ${STATUS.gangsaw}; }; exec </dev/null; `;
/**
 * A filter's attempt lasts until its stdout is closed. With a second descriptor for that, it also waits for a
 * descendant that writes one of the files, as in `tee >(gzip >{out})`.
 */
const RUN_COMMAND = 'exec "$@" 18>&1';

export interface FilesAttemptOptions {
  readonly worker: FilterWorker;
  readonly files: WorkFiles;
  readonly request: AttemptRequest<FeedSource>;
  readonly listener: AttemptListener;
  /** Makes an empty directory for the files, which the attempt removes. */
  readonly makeDirectory: () => string;
  /** Starts the filter's own attempt. */
  readonly start: (worker: FilterWorker, listener: AttemptListener) => Attempt;
}

/** Starts a filter's attempt, with the files that its placeholders stand for if it has any. */
export function startWithFiles(options: Omit<FilesAttemptOptions, 'files'>): Attempt {
  const { worker, listener, start } = options;
  return worker.files ? new FilesAttempt({ ...options, files: worker.files }) : start(worker, listener);
}

/**
 * A filter's attempt whose command takes paths. A shell in front of the command copies stdin to `{in}`, so
 * the work is fed as any filter's is. Once the command has exited, its files become the attempt's output.
 */
class FilesAttempt implements Attempt {
  readonly #options: FilesAttemptOptions;
  #directory: string | undefined;
  #attempt: Attempt | undefined;
  #isStopped = false;

  constructor(options: FilesAttemptOptions) {
    const { worker, files, request, listener, makeDirectory, start } = options;
    this.#options = options;
    let paths: WorkPaths;
    try {
      this.#directory = makeDirectory();
      paths = workPathsOf(this.#directory, files, request);
      for (const path of Object.values(variablesOf(paths))) mkdirSync(dirname(path));
    } catch (error) {
      void this.#end(failedBy(explain(`cannot make a temporary directory in ${tmpdir()}`, error)));
      return;
    }
    const ended = (outcome: Outcome): void =>
      void this.#outcomeWithFiles(outcome, paths)
        .catch((error: unknown) => failedBy(explain("cannot read the command's output file", error)))
        .then((final) => this.#end(final));
    this.#attempt = start(withPaths(worker, paths), {
      started: (pid, agent) => listener.started(pid, agent),
      trimmed: (end) => listener.trimmed(end),
      posted: (message) => listener.posted(message),
      stderr: listener.stderr,
      ended,
    });
  }

  progress(): Progress {
    return this.#attempt?.progress() ?? { consumed: 0, produced: 0 };
  }

  trim(keepShare: number): void {
    this.#attempt?.trim?.(keepShare);
  }

  stop(how: 'ask' | 'force'): void {
    this.#isStopped = true;
    this.#attempt?.stop(how);
  }

  async #outcomeWithFiles(outcome: Outcome, paths: WorkPaths): Promise<Outcome> {
    if (outcome.kind === 'deferred') return outcome;
    // With no room, a command may fail, or cut its output short and succeed. No record is at fault.
    if (this.#isDiskFull() || isFailedCopy(outcome, paths))
      return failedBy(
        new GangsawError(`cannot write a work's files: ${tmpdir()} is full; free some room, or set TMPDIR`),
      );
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
    const { blocks, bfree, bavail } = statfsSync(this.#directory ?? tmpdir());
    return blocks > 0 && (process.getuid?.() === 0 ? bfree : bavail) === 0;
  }

  /** A further output may be left out, unless the command has written something else in its place. */
  #missingOutput(paths: WorkPaths, hasNoResult: boolean): Failure | undefined {
    const outputs = [
      { placeholder: '{out}', path: paths.out, isOptional: hasNoResult },
      ...this.#options.files.further.map((file, index) => ({
        placeholder: `{out:${file}}`,
        path: paths.further[index],
        isOptional: true,
      })),
    ];
    for (const { placeholder, path, isOptional } of outputs) {
      if (path === undefined || statSync(path, { throwIfNoEntry: false })?.isFile()) continue;
      const [instead] = readdirSync(dirname(path));
      if (instead !== undefined || !isOptional) return { kind: 'leftNoFile', placeholder, instead };
    }
    return undefined;
  }

  /** Adds a file to the attempt's output, and returns its size. */
  async #collect(path: string): Promise<number> {
    if (!statSync(path, { throwIfNoEntry: false })?.isFile()) return 0;
    const { output } = this.#options.request;
    const sizeBefore = output.size;
    const fd = openSync(path, 'r');
    try {
      for (let count = 1; count > 0; await nextTurn()) {
        if (this.#isStopped) throw new GangsawError('the attempt was stopped');
        count = readSync(fd, output.room());
        output.grew(count);
      }
    } finally {
      closeSync(fd);
    }
    return output.size - sizeBefore;
  }

  async #end(outcome: Outcome): Promise<void> {
    const directory = this.#directory;
    // The guard removes whatever cannot be removed now.
    if (directory) await new Promise((done) => rm(directory, { recursive: true, force: true }, done));
    this.#options.listener.ended(outcome);
  }
}

function withPaths(worker: FilterWorker, paths: WorkPaths): FilterWorker {
  const variables = variablesOf(paths);
  const command = worker.argv.map((word) => {
    const [variable, path] = Object.entries(variables).find(([name]) => word.endsWith(markerOf(name))) ?? [];
    return variable === undefined ? word : `${word.slice(0, -markerOf(variable).length)}${path}`;
  });
  const script =
    (paths.in === undefined ? '' : COPY_STDIN) + RUN_COMMAND + (paths.out === undefined ? '' : ' >&2');
  return {
    ...worker,
    argv: ['bash', '-c', script, 'gangsaw', ...command],
    env: { ...worker.env, ...variables },
  };
}

function isFailedCopy(outcome: Outcome, paths: WorkPaths): boolean {
  const failure = outcome.kind === 'failed' ? outcome.failure : undefined;
  const hasOurStatus = failure?.kind === 'exited' && failure.code === STATUS.gangsaw;
  return hasOurStatus && paths.in !== undefined && !existsSync(paths.in);
}

function failedBy(error: GangsawError): Outcome {
  return { kind: 'failed', failure: failureOf(error) };
}
