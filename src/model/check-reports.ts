import { constants } from 'node:os';
import type { Failure } from './failure.js';

/** The descriptor on which the checks in a shell script report. Scripts use 3 to 9 for their own ends. */
export const CHECK_REPORTS_FD = 19;
/** A report's text where the grep that ends a script has matched nothing. Any other report is a status. */
export const NO_MATCH_REPORT = 'none';
/** What a command substitution's subshell reports, since no shell looks at its status. */
export const SUBSHELL_REPORTS = { began: 'in', ended: 'out' };

/** A shell gives 128 plus the signal's number as the status of a command that was killed. */
const KILLED_STATUS = { base: 128, max: 192 };

/** What the checks in one running script have reported. */
export class CheckReports {
  /** How the first command that failed a check ended. */
  failure: Extract<Failure, { kind: 'exited' | 'signalled' }> | undefined;
  sawNoMatch = false;
  #unendedSubshells = 0;

  /** For a script that has ended: its `failure`, or the death of a subshell that never reported its end. */
  get finalFailure(): CheckReports['failure'] {
    if (this.failure || this.#unendedSubshells <= 0) return this.failure;
    return { kind: 'signalled', signal: constants.signals.SIGKILL };
  }

  /** For the stderr of a script whose shell tells there of a killed child. */
  addStderr(lines: Buffer): void {
    if (lines.includes('Killed') && /^Killed$/m.test(lines.toString('latin1')))
      this.failure ??= { kind: 'signalled', signal: constants.signals.SIGKILL };
  }

  add(lines: Buffer): void {
    for (const report of lines.toString().split('\n')) {
      if (report === NO_MATCH_REPORT) this.sawNoMatch = true;
      else if (report === SUBSHELL_REPORTS.began) this.#unendedSubshells++;
      else if (report === SUBSHELL_REPORTS.ended) this.#unendedSubshells--;
      else if (/^\d+$/.test(report)) this.failure ??= failureWith(Number(report));
    }
  }
}

function failureWith(status: number): CheckReports['failure'] {
  const wasKilled = status > KILLED_STATUS.base && status <= KILLED_STATUS.max;
  return wasKilled
    ? { kind: 'signalled', signal: status - KILLED_STATUS.base }
    : { kind: 'exited', code: status };
}
