/**
 * The workers beside a shell may have used up the processes. Its pipeline can then lose a stage and exit 0.
 */
const COULD_NOT_FORK = /^\S{0,200}sh: (\d+: |line \d+: )?(Cannot fork|fork: (?!retry))/m;
/** The start of "grep: (standard input): binary file matches", in any language. */
const GREP_HELD_BACK = /^\S{0,200}grep: (?!warning: |.*: No such file)/m;

/** What a filter's stderr says about its output, where its exit status does not. */
export class StderrSigns {
  saysCouldNotFork = false;
  sawBinary = false;

  add(lines: Buffer): void {
    this.saysCouldNotFork ||= lines.includes('fork') && COULD_NOT_FORK.test(lines.toString('latin1'));
    this.sawBinary ||= lines.includes('grep: ') && GREP_HELD_BACK.test(lines.toString('latin1'));
  }
}
