import { statsAt } from '../input/changes/fingerprint.js';
import { pathVersionAt } from '../input/changes/path-version.js';
import { fileIdAt } from '../input/changes/stamps.js';
import { summaryAsOutputOf } from '../manager/command/command-spec.js';
import type { Job } from '../manager/job.js';
import type { JobHost } from '../manager/job-host.js';
import { reasonOf } from '../model/errors.js';
import type { Summary } from '../model/events.js';
import { isSameIdentity, readDifferences } from '../input/changes/identity-changes.js';
import type { Identity } from '../model/identity.js';
import { WORKERS_MAX } from '../model/limits.js';
import { Queue } from '../model/queue.js';
import { steadyMs } from '../model/time.js';
import type { Directories } from './directories.js';
import type { Outputs } from './outputs.js';
import type { CommandSnapshot, WatchedCommand } from './watched-command.js';

/** A file is taken once it has been left alone this long. If its writer only paused, it is taken again. */
const QUIET_MS = 200;
/** A job in the engine takes far more memory than a name in a queue. This many keep every slot filled. */
const RUNNING_MAX = WORKERS_MAX + 64;
/** How long the taking of files may keep the event loop from other work. */
const SLICE_MS = 10;
const UNREADABLE_RETRY_MS = 5000;

interface Taken {
  readonly name: string;
  /** From `fileIdAt`. */
  readonly file: string;
  readonly identity: Identity;
  readonly command: CommandSnapshot;
}

/** Runs a job for each file that has changed, so that its output keeps in step with it. */
export class FileJobs {
  readonly #host: JobHost;
  readonly #directories: Directories;
  readonly #command: WatchedCommand;
  readonly #outputs: Outputs;
  readonly #quietTimers = new Map<string, NodeJS.Timeout>();
  /** The names that have been left alone, each once, in order. */
  readonly #quiet = new Queue<string>();
  readonly #isQueued = new Set<string>();
  readonly #running = new Map<string, { job: Job; identity: Identity; ended: Promise<void> }>();
  #isTakeDue = false;

  constructor(host: JobHost, directories: Directories, command: WatchedCommand, outputs: Outputs) {
    this.#host = host;
    this.#directories = directories;
    this.#command = command;
    this.#outputs = outputs;
  }

  /** The file, or the command, may have changed. */
  changed(name: string): void {
    const running = this.#running.get(name);
    if (running && !this.#isUnchanged(name, running.identity)) running.job.cancel();
    this.#takeAfter(name, QUIET_MS);
  }

  /** Call once the engine is stopped. Waits for the jobs to end. */
  async close(): Promise<void> {
    await Promise.all([...this.#running.values()].map(({ ended }) => ended));
    for (const timer of this.#quietTimers.values()) clearTimeout(timer);
  }

  #takeAfter(name: string, delayMs: number): void {
    clearTimeout(this.#quietTimers.get(name));
    const onQuiet = (): void => {
      this.#quietTimers.delete(name);
      if (!this.#isQueued.has(name)) this.#quiet.push(name);
      this.#isQueued.add(name);
      this.#takeSoon();
    };
    this.#quietTimers.set(name, setTimeout(onQuiet, delayMs));
  }

  #takeSoon(): void {
    if (this.#isTakeDue) return;
    this.#isTakeDue = true;
    setImmediate(() => {
      this.#isTakeDue = false;
      this.#takeQuietFiles();
    });
  }

  #takeQuietFiles(): void {
    const startMs = steadyMs();
    while (!this.#host.stopped && this.#running.size < RUNNING_MAX) {
      if (steadyMs() - startMs >= SLICE_MS) return this.#takeSoon();
      const name = this.#quiet.shift();
      if (name === undefined) return;
      this.#isQueued.delete(name);
      // A file that has changed again, or whose job is running, comes back by its timer or at that job's end.
      if (this.#quietTimers.has(name) || this.#running.has(name)) continue;
      this.#reportingErrors(name, () => this.#take(name));
    }
  }

  #take(name: string): void {
    const path = this.#directories.inputPath(name);
    if (!statsAt(path)?.isFile() || this.#directories.leadsToOwnFile(name)) return;
    const identity = this.#identityOf(name);
    if (!identity) {
      this.#takeAfter(name, UNREADABLE_RETRY_MS);
      const text = `${this.#directories.givenPath(name)}: cannot read it; trying again every 5 seconds`;
      return this.#host.notice('error', text, text);
    }
    const file = fileIdAt(path);
    const formerName = this.#outputs.noteName(name, file);
    if (formerName !== undefined) this.#dropRenamed(formerName);
    const command = this.#command.current;
    this.#command.followReads(this.#outputs.identityOf(name) ?? identity);
    if (!this.#outputs.confirm(name, file, identity)) this.#start({ name, file, identity, command });
  }

  /** A file that was taken under another name, such as an upload's temporary one, leaves no output there. */
  #dropRenamed(name: string): void {
    const running = this.#running.get(name);
    // A job may be about to write the output, so its end removes that.
    if (running) running.job.cancel();
    else this.#outputs.remove(name);
  }

  #start(taken: Taken): void {
    const { name, file, identity } = taken;
    const { options, spec } = taken.command;
    const path = this.#directories.givenPath(name);
    let reads: Identity['reads'];
    const job = this.#host.submit({
      input: { kind: 'path', path },
      options,
      output: {
        kind: 'file',
        path: this.#outputs.prepare(name, file),
        keepsPartial: false,
        packedLike: path,
      },
      summaryAsOutput: summaryAsOutputOf(options),
      spec: () => Promise.resolve(spec),
      onReads: (states) => (reads = states),
    });
    const ended = job.summary.then(({ status }) =>
      this.#reportingErrors(name, () => this.#end({ ...taken, identity: { ...identity, reads } }, status)),
    );
    this.#running.set(name, { job, identity, ended });
  }

  #end({ name, file, identity, command }: Taken, status: Summary['status']): void {
    this.#running.delete(name);
    this.#takeSoon();
    this.#command.followReads(identity);
    const isSameCommand = command === this.#command.current && !this.#command.isEdited;
    const isCurrent = isSameCommand && this.#isUnchanged(name, identity);
    if (!isCurrent || status === 'cancelled' || (status === 'done' && readDifferences(identity).length > 0))
      this.changed(name);
    if (status === 'done') this.#outputs.noteWritten(name, file, isCurrent ? identity : undefined);
    // After a failure, an older output would be one of bytes, or of a script, that are no longer there.
    if (status === 'failed' || this.#outputs.isRenamed(name, file)) this.#outputs.remove(name);
  }

  /** Whether the file and the command are still those of `identity`. */
  #isUnchanged(name: string, identity: Identity): boolean {
    const now = this.#identityOf(name);
    // Only the journal can tell a lookup file from one that other jobs write.
    return now !== undefined && isSameIdentity({ ...identity, reads: undefined }, now);
  }

  /** Unset for a file that cannot be read. */
  #identityOf(name: string): Identity | undefined {
    const version = pathVersionAt(this.#directories.inputPath(name));
    if (version === undefined) return undefined;
    return { ...this.#command.current.identity, inputs: [{ name, version }] };
  }

  #reportingErrors(name: string, action: () => void): void {
    try {
      action();
    } catch (error) {
      this.#host.notice('error', `${this.#directories.givenPath(name)}: ${reasonOf(error)}`);
    }
  }
}
