import { rowOf } from '../../commands/table/index.js';
import type { Exit } from '../processes/reaper.js';
import { openFileOf, statOf } from './proc.js';
import { trace, type TraceObserver, type Tracee } from './tracer.js';

/** The stages of one pipeline call exec in any order. */
const STAGES_KEPT = 16;

export interface ScriptInput {
  /** Our end of the script's stdin. */
  readonly fd: number;
  readonly readBytes: () => number;
}

interface Activity {
  /**
   * It has called exec with a pipe as its stdin, and has had no child since. A shell only passes on the
   * status of such a program. Background commands and those of xargs have /dev/null instead.
   */
  isProgram: boolean;
  liveChildren: number;
  /** How much of the input had been read when its present children began. */
  readBytesBefore: number;
  /** The stdout of each of its last children to have called exec, and `readBytesBefore` as it was then. */
  readonly stages: { readonly stdout: string | undefined; readonly readBytesBefore: number }[];
}

/**
 * Notices when a program fails in a pipeline that reads a script's input, as in `job.py | cut -f1`, where the
 * shell's own status hides that. A command that runs for one record, in a `while read` loop, does not count:
 * nothing is read while it runs.
 */
export class ReaderWatch implements TraceObserver {
  /** The status of the first such program. */
  failedStatus: number | undefined;
  readonly #stdin: string | undefined;
  readonly #readBytes: () => number;
  readonly #activities = new WeakMap<Tracee, Activity>();

  /** `pid` is a shell that is traced. */
  constructor(pid: number, input: ScriptInput) {
    this.#stdin = openFileOf(process.pid, input.fd);
    this.#readBytes = input.readBytes;
    trace(pid, this);
  }

  onFork({ parent }: Tracee): void {
    const shell = this.#activityOf(parent!);
    if (shell.liveChildren === 0) shell.readBytesBefore = this.#readBytes();
    shell.liveChildren++;
    shell.isProgram = false;
  }

  onExec(tracee: Tracee): undefined {
    const { pid, parent } = tracee;
    const stdin = openFileOf(pid, 0);
    const isProgram = stdin?.startsWith('pipe:') === true;
    this.#activityOf(tracee).isProgram = isProgram;
    if (!isProgram || !parent) return;
    const shell = this.#activityOf(parent);
    // A stage can read all of a small input, and end, before the shell has started the next.
    const writer = shell.stages.findLast(({ stdout }) => stdout === stdin);
    if (writer) shell.readBytesBefore = Math.min(shell.readBytesBefore, writer.readBytesBefore);
    shell.stages.push({ stdout: openFileOf(pid, 1), readBytesBefore: shell.readBytesBefore });
    if (shell.stages.length > STAGES_KEPT) shell.stages.shift();
  }

  onEnd(tracee: Tracee, exit: Exit): void {
    const { pid, parent } = tracee;
    if (!parent) return;
    const shell = this.#activityOf(parent);
    shell.liveChildren--;
    if (!this.#activityOf(tracee).isProgram || exit.kind !== 'exited' || exit.code === 0) return;
    if (this.#readBytes() <= shell.readBytesBefore || openFileOf(parent.pid, 0) !== this.#stdin) return;
    if (exit.code === 1 && answersWithExitOne(statOf(pid)?.name ?? '')) return;
    this.failedStatus ??= exit.code;
  }

  #activityOf(tracee: Tracee): Activity {
    const activity = this.#activities.get(tracee) ?? {
      isProgram: false,
      liveChildren: 0,
      readBytesBefore: 0,
      stages: [],
    };
    this.#activities.set(tracee, activity);
    return activity;
  }
}

/** A grep that the table lacks, such as `xzgrep`, counts too. */
function answersWithExitOne(program: string): boolean {
  return rowOf(program).answersWithExitOne === true || program.endsWith('grep');
}
