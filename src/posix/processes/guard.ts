import { mkdirSync, openSync, unlinkSync } from 'node:fs';
import { constants, tmpdir } from 'node:os';
import { basename, join, resolve } from 'node:path';
import { explain } from '../../model/errors.js';
import { closeFd } from '../descriptor.js';
import { libc } from '../libc.js';
import { closePipe, openEndedPipe, openPipe, type Pipe } from '../pipes/pipe.js';
import { expectChild, setBackground, whenExited } from './reaper.js';
import { signalGroup, spawn } from './spawn.js';

export const GUARD_NAME = 'gangsaw-guard';
const { SIGCONT, SIGSTOP } = constants.signals;
const UNSENT_MS = 2;

/** The descriptor on which every worker inherits the marker pipe. */
export const MARKER_FD = 18;
/** Above every descriptor that a worker is given, so that none of those overwrites it during the spawn. */
const OWN_MARKER_FD_MIN = 20;

/**
 * Reads `+PGID`, `-PGID` and `/PATH` until its pipe closes, which it does however the manager ends. With no
 * `bye`, it then searches for the marker pipe, which finds a worker that it has not been told of yet, and for
 * the mark in the environment, which finds a descendant that has left its group and closed its descriptors.
 * SIGTERM comes first, so that a `sort` removes its temporary files, and SIGKILL after 0.2 s. Then ours are
 * removed.
 */
const SCRIPT = `trap '' HUP INT TERM
live=' ' bye= prefix=$1 mark=$2
set --
while read -r word; do
  case $word in
    +*) live="$live\${word#+} " ;;
    -*) live="\${live%% \${word#-} *} \${live#* \${word#-} }" ;;
    /*) set -- "$@" "$word" ;;
    bye) bye=1 ;;
  esac
done
targets=
for group in $live; do targets="$targets -$group"; done
if [ -z "$bye" ]; then
  found=$(grep -lszxF "$mark" /proc/[0-9]*/environ)
  for file in /proc/[0-9]*/fd/${MARKER_FD}; do [ ! "$file" -ef /proc/$$/fd/3 ] || found="$found $file"; done
  for file in $found; do file=\${file#/proc/}; targets="$targets -\${file%%/*} \${file%%/*}"; done
fi
send() {
  left=
  for target in $targets; do ! kill -s "$1" -- "$target" || left="$left $target"; done
  targets=$left
}
send TERM
for round in 1 2 3 4 5 6 7 8 9 10; do send CONT; [ -z "$targets" ] || sleep 0.02 || break; done
send KILL
for file in "$prefix"* "$@"; do [ ! -e "$file" ] || rm -rf -- "$file"; done`;

/**
 * One small shell process that cleans up after this one, even after SIGKILL.
 * Its users `hold` and `release` it.
 */
export class Guard {
  static #current: Guard | undefined;
  static #areWorkersStopped = false;
  /** The signal that asks a worker's group to end: the one that is ending this process, if one is. */
  static terminationSignal: number = constants.signals.SIGTERM;
  /** A `NAME=1` entry for each worker's environment, by which the guard finds stray descendants. */
  readonly mark: string;
  /** The guard removes every file whose path starts with this. */
  readonly tempPrefix: string;
  readonly #groups = new Set<number>();
  /** The temporary paths that do not start with that. */
  readonly #otherPaths: string[] = [];
  #process: { pid: number; pipe: number } | undefined;
  #markerPipe: number | undefined;
  #resolveRelease: (() => void) | undefined;
  /** Lines that name groups which have gone. */
  #unsent = '';
  #holders = 0;
  #tempPaths = 0;
  /** Whether the guard is to search for descendants that left their group. */
  #killsStrays = false;

  private constructor() {
    const id = `${process.pid}_${Math.random().toString(36).slice(2)}`;
    this.mark = `GANGSAW_RUN_${id}=1`;
    this.tempPrefix = resolve(tmpdir(), `gangsaw-${id}-`);
  }

  static hold(): Guard {
    Guard.#current ??= new Guard();
    Guard.#current.#holders++;
    return Guard.#current;
  }

  /** Stops or continues every worker's group, as the terminal would have, had they been in ours. */
  static setStopped(isStopped: boolean): void {
    Guard.#areWorkersStopped = isStopped;
    if (!Guard.#current) return;
    for (const group of Guard.#current.#groups) signalGroup(group, isStopped ? SIGSTOP : SIGCONT);
  }

  /** The read end of an empty pipe, for each worker's `MARKER_FD`. Unlike `mark`, it outlasts `env -i`. */
  get markerPipe(): number {
    this.#markerPipe ??= openEndedPipe(OWN_MARKER_FD_MIN);
    return this.#markerPipe;
  }

  /** Starts the guard's process, if it is not running. Call before making anything that it must clean up. */
  start(): void {
    if (this.#process) return;
    this.#process = this.#spawn();
    whenExited(this.#process.pid, () => this.#onProcessExit());
    // A program that forgets to close its manager can still end.
    setBackground(this.#process.pid, true);
    for (const group of this.#groups) this.#send(`+${group}`);
    for (const path of this.#otherPaths) this.#send(path);
  }

  add(group: number): void {
    this.#groups.add(group);
    this.#send(`+${group}`);
    if (Guard.#areWorkersStopped) signalGroup(group, SIGSTOP);
  }

  remove(group: number): void {
    if (!this.#groups.delete(group)) return;
    // The next group often follows at once, and one write then wakes the guard for both.
    if (this.#unsent === '') setTimeout(() => this.#send(''), UNSENT_MS).unref();
    this.#unsent += `-${group}\n`;
  }

  /** A new path in the temporary directory, which the guard removes if nobody else does. */
  tempPath(): string {
    this.start();
    this.#tempPaths++;
    return `${this.tempPrefix}${this.#tempPaths}`;
  }

  /** The same, with a hidden name in a directory whose absolute path is given. */
  tempPathIn(directory: string): string {
    const path = join(directory, `.${basename(this.tempPath())}`);
    // The guard would take the first line of such a path for all of it.
    if (path.includes('\n')) return path;
    this.#otherPaths.push(path);
    this.#send(path);
    return path;
  }

  /** A descriptor for a file with no name. */
  tempFile(): number {
    const path = this.tempPath();
    const fd = openSync(path, 'wx+', 0o600);
    unlinkSync(path);
    return fd;
  }

  tempDirectory(): string {
    const path = this.tempPath();
    try {
      mkdirSync(path, 0o700);
    } catch (error) {
      throw explain(`cannot make a temporary directory in ${tmpdir()}`, error);
    }
    return path;
  }

  /** After a run that was cut short, even descendants that left their group are ended. */
  async release(cutShort: boolean = false): Promise<void> {
    this.#killsStrays ||= cutShort;
    this.#holders--;
    if (this.#holders > 0) return;
    Guard.#current = undefined;
    if (this.#markerPipe !== undefined) closeFd(this.#markerPipe);
    this.#markerPipe = undefined;
    if (!this.#process) return;
    this.#send(this.#killsStrays ? '' : 'bye');
    // With nothing to clean up, the guard is gone within a millisecond, and is not waited for.
    const mustWait = this.#killsStrays || this.#tempPaths > 0;
    setBackground(this.#process.pid, !mustWait);
    closeFd(this.#process.pipe);
    this.#process = undefined;
    if (mustWait) await new Promise<void>((done) => (this.#resolveRelease = done));
  }

  #spawn(): { pid: number; pipe: number } {
    // The script goes by way of the environment, so that the guard takes one line in a process list.
    const argv = ['/bin/sh', '-c', 'eval "$SCRIPT"', GUARD_NAME, this.tempPrefix, this.mark];
    const env = [`SCRIPT=${SCRIPT}`, `PATH=${process.env.PATH ?? ''}:/usr/bin:/bin`];
    const devNull = openSync('/dev/null', 'w');
    let pipe: Pipe | undefined;
    try {
      pipe = openPipe();
      expectChild();
      const stdio = [pipe.read, devNull, devNull, this.markerPipe];
      const pid = spawn(argv, env, new Map(stdio.entries()));
      closeFd(pipe.read);
      return { pid, pipe: pipe.write };
    } catch (error) {
      if (pipe) closePipe(pipe);
      throw error;
    } finally {
      closeFd(devNull);
    }
  }

  /** An empty `word` sends only what is still unsent. */
  #send(word: string): void {
    const lines = Buffer.from(this.#unsent + (word && `${word}\n`));
    this.#unsent = '';
    if (this.#process && lines.length > 0) libc.write(this.#process.pipe, lines, lines.length);
  }

  /** A guard that died while it was still needed is started again. */
  #onProcessExit(): void {
    this.#resolveRelease?.();
    if (!this.#process) return;
    closeFd(this.#process.pipe);
    this.#process = undefined;
    try {
      this.start();
    } catch {
      // The next spawn tries again, and reports it.
    }
  }
}
