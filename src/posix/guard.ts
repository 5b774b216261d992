import { mkdirSync, openSync, unlinkSync } from 'node:fs';
import { constants, tmpdir } from 'node:os';
import { resolve } from 'node:path';
import { explain } from '../model/errors.js';
import { closeFd } from './descriptor.js';
import { libc } from './libc.js';
import { openPipe } from './pipe.js';
import { expectChild, setBackground, whenExited } from './reaper.js';
import { signalGroup, spawn } from './spawn.js';

export const GUARD_NAME = 'gangsaw-guard';

/**
 * Reads `+PGID` and `-PGID` until its pipe closes, which it does however the manager ends. Then it kills the groups
 * left and removes the temporary files. With no `bye`, it also looks for the mark in each process's environment:
 * that finds a worker spawned an instant before the end, and descendants that left their group.
 */
const SCRIPT = `trap '' HUP INT TERM
live=' ' bye=
while read -r word; do
  case $word in
    +*) live="$live\${word#+} " ;;
    -*) live="\${live%% \${word#-} *} \${live#* \${word#-} }" ;;
    bye) bye=1 ;;
  esac
done
for group in $live; do kill -s KILL -- "-$group"; done
[ "$bye" ] || for file in $(grep -lszxF "$2" /proc/[0-9]*/environ); do
  file=\${file#/proc/}; kill -s KILL -- "-\${file%/*}" "\${file%/*}"
done
for file in "$1"*; do [ ! -e "$file" ] || rm -rf -- "$file"; done`;

/** One small shell process that cleans up after this one, even after SIGKILL. Whoever needs it holds it. */
export class Guard {
  static #current: Guard | undefined;
  /** What a group is asked to end with: the signal that is ending this process, if one is. */
  static askSignal: number = constants.signals.SIGTERM;
  /** For a worker's environment. */
  readonly mark: string;
  readonly #prefix: string;
  readonly #groups = new Set<number>();
  #process: { pid: number; pipe: number } | undefined;
  #onExit: (() => void) | undefined;
  #holders = 0;
  #names = 0;
  #sweeps = false;

  private constructor() {
    const id = `${process.pid}_${Math.random().toString(36).slice(2)}`;
    this.mark = `GANGSAW_RUN_${id}=1`;
    this.#prefix = resolve(tmpdir(), `gangsaw-${id}-`);
  }

  static hold(): Guard {
    const guard = (Guard.#current ??= new Guard());
    guard.#holders++;
    return guard;
  }

  /** Signals every worker's group, as the terminal would have, had they been in ours. */
  static signalAll(signal: number): void {
    if (Guard.#current) for (const group of Guard.#current.#groups) signalGroup(group, signal);
  }

  /** Call before anything that it is to clean up exists. */
  start(): void {
    if (this.#process) return;
    const nowhere = openSync('/dev/null', 'w');
    const toClose = [nowhere];
    try {
      const pipe = openPipe();
      toClose.push(pipe.read, pipe.write);
      expectChild();
      // By way of the environment, so that it takes one line in a process list.
      const argv = ['/bin/sh', '-c', 'eval "$SCRIPT"', GUARD_NAME, this.#prefix, this.mark];
      this.#process = {
        pid: spawn(
          argv,
          [`SCRIPT=${SCRIPT}`, `PATH=${process.env.PATH ?? ''}:/usr/bin:/bin`],
          new Map([pipe.read, nowhere, nowhere].entries()),
        ),
        pipe: toClose.pop()!,
      };
    } finally {
      toClose.forEach(closeFd);
    }
    whenExited(this.#process.pid, () => this.#exited());
    // A program that forgets to close its manager can still end.
    setBackground(this.#process.pid, true);
    for (const group of this.#groups) this.#say(`+${group}`);
  }

  add(group: number): void {
    this.#groups.add(group);
    this.#say(`+${group}`);
  }

  remove(group: number): void {
    if (this.#groups.delete(group)) this.#say(`-${group}`);
  }

  /** A new path in the temporary directory, which the guard removes if nobody else does. */
  tempPath(): string {
    this.start();
    return `${this.#prefix}${++this.#names}`;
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
    this.#sweeps ||= cutShort;
    if (--this.#holders > 0) return;
    Guard.#current = undefined;
    if (!this.#process) return;
    if (!this.#sweeps) this.#say('bye');
    // With nothing to clean up it is gone within a millisecond, and is not waited for.
    const waits = this.#sweeps || this.#names > 0;
    setBackground(this.#process.pid, !waits);
    closeFd(this.#process.pipe);
    this.#process = undefined;
    if (waits) await new Promise<void>((done) => (this.#onExit = done));
  }

  #say(word: string): void {
    if (this.#process) libc.write(this.#process.pipe, Buffer.from(`${word}\n`), word.length + 1);
  }

  #exited(): void {
    this.#onExit?.();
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
