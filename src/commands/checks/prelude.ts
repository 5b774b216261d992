import { CHECK_REPORTS_FD, NO_MATCH_REPORT, SUBSHELL_REPORTS } from '../../model/check-reports.js';

/** Which of a command's statuses fail the attempt. 0 and death by SIGPIPE never do. */
export const RULES = {
  /** Every other status. */
  anyFailure: 'a',
  /** Death by a signal. */
  death: 'd',
  /** Every other status but 1, which means no match. */
  grep: 'g',
  /** As `grep`, and 1 is reported, so that the script's own exit 1 can be taken for "no result". */
  finalGrep: 'f',
  /** Death by a signal. 1 is reported as it is for `finalGrep`. */
  testedFinalGrep: 't',
  /** None, since the script itself has asked for the command to be killed. */
  unchecked: 'u',
} as const;

export type Rule = keyof typeof RULES;

/** The shell function that takes pairs of a rule and a status, and then the status that it is to return. */
export const CHECK = '__gangsaw';
/**
 * The shell function that has its subshell's exit status checked by the rule that it is given. It keeps `$?`.
 */
export const CHECK_AT_EXIT = '__gangsaw_at_exit';
/** After a rule, this has the subshell report its start and its end, so that its own death shows too. */
export const COUNTED = '+';

/** dash can redirect only to descriptors below 10, but it can open any by its path. */
const report = (text: string): string => `command echo ${text} >>/dev/fd/${CHECK_REPORTS_FD}`;

/**
 * Defines the two functions, in POSIX shell and on one line, so that a script's line numbers stay as they
 * were. They set no variable, and call no command that a function of the script could hide.
 */
export const PRELUDE = [
  `${CHECK}() { case $# in 1|2) return $1 ;; esac; case $1$2 in`,
  `?0|?141|${RULES.grep}1|${RULES.unchecked}*) ;;`,
  `[${RULES.finalGrep}${RULES.testedFinalGrep}]1) ${report(NO_MATCH_REPORT)} ;;`,
  `[!${RULES.death}${RULES.testedFinalGrep}]*|?129|?1[3-8]?|?19[0-2]) ${report('$2')}; exit $2 ;;`,
  `esac; shift 2; ${CHECK} "$@"; };`,
  `${CHECK_AT_EXIT}() { set -- $1 $?; case $1 in ?${COUNTED}) set -- \${1%${COUNTED}} $2;`,
  `${report(SUBSHELL_REPORTS.began)};`,
  `trap "set -- \\$?; ${report(SUBSHELL_REPORTS.ended)}; ${CHECK} $1 \\$1 0" EXIT ;;`,
  `*) trap "${CHECK} $1 \\$? 0" EXIT ;; esac; return $2; };`,
  '',
].join(' ');

/**
 * At an unset variable, bash ends a script file with 1 but a `-c` script with 127. PIPESTATUS, which is then
 * 1, tells that 127 from a missing command's.
 */
export const FILE_STATUS_PRELUDE =
  "trap 'case $?:${PIPESTATUS[*]-}:$BASH_COMMAND in *:exit*) ;; 127:1:*) exit 1 ;; esac' EXIT; ";

/** For a bash script that exports its own functions, whose bodies call ours. */
export const EXPORT_PRELUDE = `export -f ${CHECK} ${CHECK_AT_EXIT}; `;
