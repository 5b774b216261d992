import { readFileSync, readdirSync } from 'node:fs';
import { constants } from 'node:os';
import { ERRNO, libc } from '../libc.js';
import type { Guard } from '../processes/guard.js';
import { signalGroup } from '../processes/spawn.js';
import { SIGNALLING, TUNING } from './filter.js';
import { checked, linux } from './linux.js';
import type { Request } from './request.js';
import { PROCEED, fail, type Answer } from './trap.js';

const RLIMIT_FSIZE = 1;
const RLIMIT_CORE = 4;
const RLIMIT_NPROC = 6;
/** The kernel's own stop to a fork flood, should it outrun the polling. It does not hold for root. */
const THREADS_MAX = 4096;

/**
 * The processes of one confined run, known by their process groups. None can leave those unseen, since setsid
 * and setpgid are passed to the manager.
 */
export class ProcessTree {
  readonly #guard: Guard;
  readonly #fileBytesMax: number;
  /** The first group is put in the guard's care by whoever asked for the spawn, and the others from here. */
  readonly #groups = new Map<number, 'first' | 'later'>();

  constructor(guard: Guard, fileBytesMax: number) {
    this.#guard = guard;
    this.#fileBytesMax = fileBytesMax;
  }

  /** Takes in the run's first process, before it has run the command. */
  start(pid: number): void {
    const threadsNow = Number(/\/(\d+)/.exec(readFileSync('/proc/loadavg', 'latin1'))?.[1] ?? 0);
    lowerLimit(pid, RLIMIT_NPROC, threadsNow + THREADS_MAX);
    lowerLimit(pid, RLIMIT_FSIZE, this.#fileBytesMax);
    // A limit of 1, unlike 0, also keeps a core dump from a program that collects them.
    lowerLimit(pid, RLIMIT_CORE, 1);
    this.#groups.set(pid, 'first');
  }

  /** For a process or a thread. */
  includes(pid: number): boolean {
    return pid > 0 && this.#groups.has(linux.getpgid(pid));
  }

  count(): number {
    return readdirSync('/proc').filter((name) => this.includes(Number(name))).length;
  }

  /** Nothing for a call of another kind. */
  answer(request: Request): Answer | undefined {
    const { call } = request;
    if (call === 'setsid') return this.#regroup(request.pid, 0);
    if (call === 'setpgid') return this.#regroup(request.int(0) || request.pid, request.int(1));
    if (call === 'setpriority' || call === 'ioprio_set') return this.#reach(request.int(1));
    if (call === 'kill' && request.int(0) <= 0) return this.#reachGroup(-request.int(0));
    if (call && (SIGNALLING.includes(call) || TUNING.includes(call))) return this.#reach(request.int(0));
    return undefined;
  }

  kill(): void {
    for (const group of this.#groups.keys()) signalGroup(group, constants.signals.SIGKILL);
  }

  /** The number of a group that has ended may be given to a stranger. */
  forgetEndedGroups(): void {
    for (const group of this.#groups.keys()) {
      // A leader that has just been answered may not have made its group yet.
      if (libc.kill(group, 0) !== 0 && !signalGroup(group, 0)) this.#forget(group);
    }
  }

  forgetAll(): void {
    for (const group of this.#groups.keys()) this.#forget(group);
  }

  #forget(group: number): void {
    if (this.#groups.get(group) === 'later') this.#guard.remove(group);
    this.#groups.delete(group);
  }

  /** A group of 0 is a new one, led by the process. */
  #regroup(pid: number, group: number): Answer {
    if (!this.includes(pid)) return fail(ERRNO.ESRCH);
    if (group !== 0 && group !== pid) return this.#groups.has(group) ? PROCEED : fail(ERRNO.EPERM);
    if (!this.#groups.has(pid)) {
      this.#groups.set(pid, 'later');
      this.#guard.add(pid);
    }
    return PROCEED;
  }

  #reach(pid: number): Answer {
    if (this.includes(pid)) return PROCEED;
    return fail(linux.getpgid(pid) < 0 ? ERRNO.ESRCH : ERRNO.EPERM);
  }

  /** 0 is the caller's own. */
  #reachGroup(group: number): Answer {
    if (group === 0 || this.#groups.has(group)) return PROCEED;
    return fail(signalGroup(group, 0) ? ERRNO.EPERM : ERRNO.ESRCH);
  }
}

function lowerLimit(pid: number, resource: number, most: number): void {
  const softAndHard = new BigUint64Array(2);
  checked('prlimit', linux.prlimit(pid, resource, null, softAndHard));
  const lowered = softAndHard.map((limit) => (limit < most ? limit : BigInt(most)));
  checked('prlimit', linux.prlimit(pid, resource, lowered, null));
}
