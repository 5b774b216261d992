import { CheckReports } from '../../model/check-reports.js';
import { reasonOf } from '../../model/errors.js';
import { signalInStatus } from '../../model/shells.js';
import { KillWatch, type KillListener } from '../tracing/kill-watch.js';
import { statOf } from '../tracing/proc.js';
import { CAN_TRACE } from '../tracing/ptrace.js';
import { ReaderWatch, type ScriptInput } from '../tracing/reader-watch.js';
import type { Exit } from './reaper.js';

/**
 * LeakSanitizer traces its own program at exit. Where it cannot, it ends the program with its output
 * unflushed.
 */
export function withoutLeakCheck(env: readonly string[]): string[] {
  const isOptions = (entry: string): boolean => entry.startsWith('LSAN_OPTIONS=');
  const given = env.find(isOptions) ?? 'LSAN_OPTIONS=';
  return [...env.filter((entry) => !isOptions(entry)), `${given}:detect_leaks=0`];
}

let isTracingRefused = false;
const toldOf = new Set<string>();

export interface ScriptListener extends Omit<KillListener, 'onUnreadable'> {
  readonly onNotice?: (text: string) => void;
}

/** How the commands of one running shell script have ended, which the shell's own status does not tell. */
export class ScriptWatch {
  /** Stays empty unless the script has checks in it. */
  readonly reports = new CheckReports();
  readonly #pid: number | undefined;
  readonly #kills: KillWatch | undefined;
  #readers: ReaderWatch | undefined;

  /** Whether a shell is to be held at its start, until it is traced. */
  static get traces(): boolean {
    return CAN_TRACE && !isTracingRefused && process.env.GANGSAW_TRACE !== '0';
  }

  /** `heldPid` is unset for a shell that is not to be traced. */
  constructor(heldPid: number | undefined, { onNotice, ...listener }: ScriptListener) {
    this.#pid = heldPid;
    const tellOnce = (text: string): void => {
      if (!onNotice || toldOf.has(text)) return;
      toldOf.add(text);
      onNotice(text);
    };
    const onUnreadable = (name: string): void =>
      tellOnce(
        `${JSON.stringify(name)} may not be read, so in a traced script it gets no setuid rights; ` +
          'if it needs them, set GANGSAW_TRACE=0',
      );
    try {
      this.#kills = heldPid === undefined ? undefined : new KillWatch(heldPid, { ...listener, onUnreadable });
    } catch (error) {
      // A shell that has been killed at its gate cannot be traced either.
      if (statOf(heldPid!)?.exitStatus !== undefined) return;
      isTracingRefused = true;
      tellOnce(
        `this system does not let gangsaw trace a script (${reasonOf(error)}), so a command that is ` +
          'killed in it may go unnoticed; start the script with set -eo pipefail',
      );
    }
  }

  /** Call before the shell's first fork is served. */
  watchReaders(input: ScriptInput): void {
    if (this.#kills) this.#readers = new ReaderWatch(this.#pid!, input);
  }

  /** The status of a program that has failed in a pipeline which reads the script's stdin. */
  get failedReaderStatus(): number | undefined {
    return this.#readers?.failedStatus;
  }

  get killedCommand(): Exit | undefined {
    const signal = this.#kills?.killedBy();
    return signal === undefined ? undefined : { kind: 'signalled', signal };
  }

  /** A command that was killed, or else the first that has failed a check. */
  get failedCommand(): Exit | undefined {
    const code = this.reports.failedStatus;
    if (code === undefined) return this.killedCommand;
    const signal = this.#kills ? undefined : signalInStatus(code);
    if (signal !== undefined) return { kind: 'signalled', signal };
    return this.killedCommand ?? { kind: 'exited', code };
  }

  /** Whether a shell's word that it could not fork may be true. */
  get mayHaveFailedToFork(): boolean {
    return this.#kills?.mayHaveFailedToFork ?? this.reports.failedStatus !== undefined;
  }
}
