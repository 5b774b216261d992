import { constants } from 'node:os';

/** The descriptor on which the checks in a `-c` script report. Scripts use 3 to 9 for their own ends. */
export const CHECK_REPORTS_FD = 19;

/**
 * Which of a stage's statuses fail the attempt. 0 and death by SIGPIPE never do. A report is a line that
 * holds a word with a letter for each stage of a pipeline, and then the stages' statuses.
 */
export const RULES = {
  /** Every other status. */
  anyFailure: 'a',
  /** Every other status but 1, which means no match. */
  grep: 'g',
  /** As `grep`, and 1 is noted, so that the script's own exit 1 can be taken for "no result". */
  finalGrep: 'f',
  /** None. 1 is noted as it is for `finalGrep`. */
  testedFinalGrep: 't',
  /** None: the status is an answer, which the script may test. */
  answer: '-',
} as const;

export type Rule = keyof typeof RULES;

const BROKEN_PIPE_STATUS = 128 + constants.signals.SIGPIPE;

/** What the checks in one running script have reported. */
export class CheckReports {
  /** The status of the first stage that has failed its check. */
  failedStatus: number | undefined;
  sawNoMatch = false;

  add(lines: Buffer): void {
    for (const line of lines.toString().split('\n')) {
      const [letters = '', ...statuses] = line.split(' ');
      for (const [index, status] of statuses.entries()) this.#check(letters[index], Number(status));
    }
  }

  #check(letter: string | undefined, status: number): void {
    if (!status || status === BROKEN_PIPE_STATUS) return;
    const isFinalGrep = letter === RULES.finalGrep || letter === RULES.testedFinalGrep;
    this.sawNoMatch ||= isFinalGrep && status === 1;
    const isGrepsError = (letter === RULES.grep || letter === RULES.finalGrep) && status !== 1;
    if (letter === RULES.anyFailure || isGrepsError) this.failedStatus ??= status;
  }
}
