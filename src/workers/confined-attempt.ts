import { mkdtempSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { reasonOf } from '../model/errors.js';
import { KiB, MiB } from '../model/limits.js';
import type { Attempt, AttemptListener, AttemptRequest, Outcome, Progress } from '../model/ports.js';
import { lengthOf } from '../model/range.js';
import type { FeedSource } from '../model/source.js';
import type { SideEffects } from '../model/verdict.js';
import type { Confined, FilterWorker } from '../model/worker.js';
import { Confinement, type Report } from '../posix/confinement/confinement.js';
import type { Change } from '../posix/confinement/redirector.js';
import { confinementSupport } from '../posix/confinement/support.js';
import type { Guard } from '../posix/processes/guard.js';
import { countNewlines } from '../records/newlines.js';
import { startWithFiles } from './files-attempt.js';
import { FilterAttempt, type ConfinementHooks } from './filter.js';
import { isFile, lastingEffectOf, mayHaveChanged } from './lasting-effect.js';
import type { Launcher } from './launcher.js';

const CHECK_MS = 10;
/** A command that prints more than this is taken to print without end. */
const OUTPUT_MAX = { bytes: 32 * MiB, perInputByte: 8 };
const STDERR_BYTES_KEPT = 2 * KiB;
const FILES_REPORTED_MAX = 1000;

/** A filter's attempt that can change nothing. Its outcome says what it tried to change. */
export class ConfinedAttempt implements Attempt {
  readonly #listener: AttemptListener;
  #confinement: Confinement | undefined;
  #attempt: Attempt | undefined;
  #timer: NodeJS.Timeout | undefined;
  #stderr: Buffer = Buffer.alloc(0);
  #floodsOutput = false;
  #cannotConfine: string | undefined;

  constructor(
    host: { launcher: Launcher; guard: Guard },
    worker: FilterWorker & { confined: Confined },
    request: AttemptRequest<FeedSource>,
    listener: AttemptListener,
  ) {
    this.#listener = listener;
    try {
      const support = confinementSupport();
      if (support.kind === 'unsupported') throw new Error(support.reason);
      const { seesOwnChanges } = worker.confined;
      this.#confinement = new Confinement({ kernel: support.kernel, guard: host.guard, seesOwnChanges });
    } catch (error) {
      this.#cannotConfine = reasonOf(error);
      void this.#end({ kind: 'failed', failure: { kind: 'error', message: this.#cannotConfine, status: 1 } });
      return;
    }
    const confinement = this.#confinement;
    const outputBytesMax = OUTPUT_MAX.bytes + OUTPUT_MAX.perInputByte * lengthOf(request.range);
    this.#timer = setInterval(() => {
      this.#floodsOutput ||= request.output.size > outputBytesMax;
      // A command that has been cut off may keep trying for long, and has shown all that it can.
      if (this.#floodsOutput || confinement.isCutOff) this.stop();
    }, CHECK_MS);
    const ended = (outcome: Outcome): void => void this.#end(outcome);
    const hooks: ConfinementHooks = {
      spawn: (...args) => this.#spawn(confinement, ...args),
      onStderr: (lines) => (this.#stderr = Buffer.concat([this.#stderr, lines]).subarray(-STDERR_BYTES_KEPT)),
    };
    this.#attempt = startWithFiles({
      worker,
      request,
      listener: { ...listener, ended },
      makeDirectory: () => mkdtempSync(join(confinement.tmpdir, 'work-')),
      start: (filter, filterListener) =>
        new FilterAttempt(host.launcher, filter, request, filterListener, hooks),
    });
  }

  progress(): Progress {
    return this.#attempt?.progress() ?? { consumed: 0, produced: 0 };
  }

  /** The command has nothing to save, so it is never asked first. */
  stop(): void {
    this.#attempt?.stop('force');
  }

  #spawn(
    confinement: Confinement,
    argv: readonly string[],
    env: readonly string[],
    fds: ReadonlyMap<number, number>,
  ): number {
    try {
      return confinement.spawn(argv, env, fds);
    } catch (error) {
      // An error of `spawn` itself, such as a missing program, is the command's own.
      if ((error as NodeJS.ErrnoException).syscall !== 'spawn') this.#cannotConfine = reasonOf(error);
      throw error;
    }
  }

  async #end(outcome: Outcome): Promise<void> {
    clearInterval(this.#timer);
    let effects: SideEffects = { overwritten: [], linesWritten: 0 };
    try {
      const report = await this.#confinement?.end();
      if (report) effects = effectsOf(report, outcome.kind === 'done');
      await this.#confinement?.remove();
    } catch (error) {
      this.#cannotConfine ??= reasonOf(error);
    }
    if (outcome.kind === 'deferred' || outcome.kind === 'diedOnStart') return this.#listener.ended(outcome);
    this.#listener.ended({
      ...outcome,
      effects: {
        ...effects,
        exceeded: this.#floodsOutput ? 'output' : effects.exceeded,
        cannotConfine: this.#cannotConfine ?? effects.cannotConfine,
        stderr: this.#stderr.toString(),
      },
    });
  }
}

function effectsOf(
  { changes, temporaries, network, readsOnce, exceeded, isComplete }: Report,
  succeeded: boolean,
): SideEffects {
  const overwritten = changes.filter((change) => overwrites(change, succeeded)).map(({ path }) => path);
  const written = changes.filter(({ how }) => how === 'append' || how === 'overwrite' || how === 'rename');
  const standIns = new Set(written.flatMap(({ standIn }) => standIn ?? []));
  return {
    overwritten: [...new Set([...overwritten, ...temporaries])].slice(0, FILES_REPORTED_MAX),
    replaced: written.flatMap(({ how, path }) => (how === 'append' ? [] : path)).slice(0, FILES_REPORTED_MAX),
    linesWritten: [...standIns].reduce((lines, standIn) => lines + linesIn(standIn), 0),
    writtenDigest: digestOf(changes.filter(({ how }) => how !== 'append')),
    lasting: lastingEffectOf({ changes, network, readsOnce }, succeeded),
    network,
    readsOnce,
    exceeded,
    cannotConfine: isComplete ? undefined : 'not all of what the command does can be seen',
  };
}

function overwrites(change: Change, succeeded: boolean): boolean {
  const { how, path, standIn } = change;
  if (how !== 'in-place') return how !== 'append' && how !== 'mkdir';
  const isCreated = standIn !== undefined && !isFile(path);
  return isCreated || mayHaveChanged(change, succeeded);
}

function digestOf(changes: readonly Change[]): string | undefined {
  if (changes.length === 0) return undefined;
  // Loading node:crypto takes milliseconds, and most commands write no file.
  const hash = process.getBuiltinModule('node:crypto').createHash('sha1');
  const standIns = new Map(changes.map(({ path, standIn }) => [path, standIn]));
  for (const path of [...standIns.keys()].sort()) {
    const standIn = standIns.get(path);
    if (standIn !== undefined) hash.update(`${path}\0`).update(readFileSync(standIn));
  }
  return hash.digest('hex');
}

function linesIn(path: string): number {
  return isFile(path) ? countNewlines(readFileSync(path)) : 0;
}
