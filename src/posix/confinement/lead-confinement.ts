import { constants, openSync, readdirSync, statSync, type Stats } from 'node:fs';
import { basename } from 'node:path';
import { steadyMs } from '../../model/time.js';
import type { Lead } from '../../model/worker.js';
import { closeFd, writeSome } from '../descriptor.js';
import { inherited } from '../inherited.js';
import { ERRNO, systemError } from '../libc.js';
import { bytesInPipe, openPipe } from '../pipes/pipe.js';
import { findProgram } from '../processes/find-program.js';
import { statOf } from '../tracing/proc.js';
import type { SpawnArguments } from './confined-spawn.js';
import type { Report } from './confinement.js';
import { REFUSED, WRITING_FLAGS } from './filter.js';
import { O_CLOEXEC, O_PATH } from './linux.js';
import { isAbsentTerminal, isWritableDevice } from './places.js';
import { ReadOnce } from './read-once.js';
import { ReadPosition } from './read-position.js';
import { AT_FDCWD, type Request } from './request.js';
import { PROCEED, fail, type Answer } from './trap.js';
import { WorkConfinement, type WorkConfinementOptions } from './work-confinement.js';

const SET_ID_BITS = 0o6000;
/** Any use of the decoy leaves it with more or fewer bytes than these. */
const DECOY_BYTES = Buffer.from('\n\n\n');
/**
 * Holding takes about half the time of a command that changes files so often. Nor would works be much faster,
 * since one manager holds them all. There are more than a command could keep open, so that its start is free.
 */
const TOO_DEAR = { changes: 2100, withinMs: 1400 };

export interface LeadOptions extends Lead {
  /** Called while the lead still waits in a call that cannot be held, so that it sees no refusal. */
  readonly onCutOff: () => void;
  /** Asked before it is cut off for the network. With true it goes on, and nothing of it is held any more. */
  readonly letsGo: () => boolean;
}

/**
 * A job's serial run, held as a work is. No trial has vouched for it, so it is cut off before it does
 * anything that could not be taken back, or that being held would make fail. It reads the real input.
 */
export class LeadConfinement extends WorkConfinement {
  readonly inputPosition = new ReadPosition();
  protected override readonly isLead = true;
  readonly #lead: LeadOptions;
  readonly #readOnce = new ReadOnce(this.scratch, (pid) => this.isOwnPid(pid));
  /** Both ends of a pipe, which stands in for the descriptors that it would inherit. */
  #decoy: number | undefined;
  #changes = { count: 0, sinceMs: 0 };
  #isRefused = false;
  #isLetGo = false;

  constructor(options: WorkConfinementOptions, lead: LeadOptions) {
    super(options);
    this.#lead = lead;
  }

  override get isCutOff(): boolean {
    return this.#hasMetObstacle || this.#hasUsedDecoy;
  }

  /** If it is cut off even so, that was at a setuid program or an inherited descriptor. */
  get isLetGo(): boolean {
    return this.#isLetGo;
  }

  /** It looks through all of the machine's processes, so ask seldom. */
  cpuMs(): number {
    const pids = readdirSync('/proc').map(Number);
    return pids.reduce((sum, pid) => sum + ((this.isOwnPid(pid) && statOf(pid)?.cpuMs) || 0), 0);
  }

  override spawn(...[argv, env, fds, observe]: SpawnArguments): number {
    const [name = ''] = argv;
    this.#isRefused = gainsPrivileges(name.includes('/') ? name : (findProgram(name) ?? name));
    if (this.#isRefused) throw systemError('spawn', ERRNO.EPERM);
    const decoys = inherited().map((fd) => [fd, (this.#decoy ??= openDecoy())] as const);
    return super.spawn(argv, env, new Map([...decoys, ...fds]), observe);
  }

  override end(): Promise<Report> {
    this.#isRefused ||= this.#hasUsedDecoy;
    if (this.#decoy !== undefined) closeFd(this.#decoy);
    this.#decoy = undefined;
    this.inputPosition.close();
    return super.end();
  }

  /** `timeout`, for one, makes a group of its own. */
  protected override isOwnPid(pid: number): boolean {
    for (let next = pid; next > 1 && next !== process.pid; next = statOf(next)?.parent ?? 0)
      if (super.isOwnPid(next)) return true;
    return false;
  }

  protected override answer(request: Request): Answer {
    const answer = this.#isRefused ? PROCEED : super.answer(request);
    if (this.network !== undefined && this.#canBeLetGo) this.#isLetGo ||= this.#lead.letsGo();
    if (!this.#hasMetObstacle) return answer;
    this.#isRefused = true;
    this.#lead.onCutOff();
    return answer === PROCEED ? fail(ERRNO.EPERM) : answer;
  }

  protected override decide(request: Request): Answer {
    if (this.#isLetGo) {
      this.#isRefused ||= request.call === 'execve' && this.#cannotBeTakenBack(request);
      return PROCEED;
    }
    const read = readOpenOf(request);
    const readsOnce = read !== undefined && this.#readOnce.refusalOf(request) !== undefined;
    this.#isRefused ||= readsOnce || this.#cannotBeTakenBack(request);
    if (this.#isRefused) return fail(ERRNO.EPERM);
    const answer = super.decide(request);
    if (answer !== PROCEED) this.#countChange();
    return (answer === PROCEED && read && this.#openInput(request, read)) || answer;
  }

  protected override noteSystemFile(path: string): void {
    const owner = /^\/proc\/(\d+)\//.exec(path)?.[1];
    const isHarmless = owner
      ? this.isOwnPid(Number(owner))
      : isWritableDevice(path) || isAbsentTerminal(path);
    this.#isRefused ||= !isHarmless;
  }

  get #hasMetObstacle(): boolean {
    const hasAppendedUnasked = this.files.hasAppended && !this.#lead.mayAppend;
    const isRefused = this.#isRefused || (this.network !== undefined && !this.#isLetGo);
    return isRefused || hasAppendedUnasked || this.hasOpenedLargeFile || super.isCutOff;
  }

  get #canBeLetGo(): boolean {
    return !this.#isRefused && !this.files.hasChanges && !this.#hasUsedDecoy;
  }

  get #hasUsedDecoy(): boolean {
    return this.#decoy !== undefined && bytesInPipe(this.#decoy) !== DECOY_BYTES.length;
  }

  #cannotBeTakenBack(request: Request): boolean {
    const { call } = request;
    if (call === 'execve') return gainsPrivileges(request.pathForManager(0, AT_FDCWD));
    if (call !== 'kill' && call !== 'rt_sigqueueinfo') return call !== undefined && REFUSED.includes(call);
    const [target, signal] = [request.int(0), request.int(1)];
    return signal !== 0 && target !== 0 && !this.isOwnPid(Math.abs(target));
  }

  /** Nothing for an open of any other file. */
  #openInput(request: Request, { argument, flags }: ReadOpen): Answer | undefined {
    const { inputPath } = this.#lead;
    if (inputPath === undefined || basename(request.string(argument)) !== basename(inputPath))
      return undefined;
    const path = request.pathForManager(argument, argument === 1 ? request.int(0) : AT_FDCWD);
    const [opened, input] = [fileAt(path), fileAt(inputPath)];
    if (!opened?.isFile() || opened.ino !== input?.ino || opened.dev !== input.dev) return undefined;
    const fd = openSync(path, flags);
    this.inputPosition.follow(fd);
    return { kind: 'descriptor', fd, closeOnExec: (flags & O_CLOEXEC) !== 0 };
  }

  #countChange(): void {
    const changes = this.#changes;
    if (changes.count === 0) changes.sinceMs = steadyMs();
    changes.count = (changes.count + 1) % TOO_DEAR.changes;
    this.#isRefused ||= changes.count === 0 && steadyMs() - changes.sinceMs < TOO_DEAR.withinMs;
  }
}

/** The argument that holds its path, and its flags. */
interface ReadOpen {
  readonly argument: 0 | 1;
  readonly flags: number;
}

/** Nothing for any call but one that opens a file only to read it. */
function readOpenOf(request: Request): ReadOpen | undefined {
  if (request.call !== 'open' && request.call !== 'openat') return undefined;
  const argument = request.call === 'open' ? 0 : 1;
  const flags = request.int(argument + 1);
  return flags & (WRITING_FLAGS | O_PATH | constants.O_DIRECTORY) ? undefined : { argument, flags };
}

function openDecoy(): number {
  const { read, write } = openPipe();
  try {
    writeSome(write, DECOY_BYTES);
    return openSync(`/proc/self/fd/${read}`, 'r+');
  } finally {
    [read, write].forEach((fd) => closeFd(fd));
  }
}

/** Under a filter, such a program would run without them. */
function gainsPrivileges(program: string | Buffer): boolean {
  return ((fileAt(program)?.mode ?? 0) & SET_ID_BITS) !== 0;
}

/** What a path leads to. The command's own call meets any error. */
function fileAt(path: string | Buffer): Stats | undefined {
  try {
    return statSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}
