import type { Objection } from '../reasons.js';
import type { Family } from './row.js';

export const INTERPRETERS: Family = {
  'sh bash dash ash ksh zsh tclsh': { split: 'unknown', interpreter: 'shell' },
  'python pypy': { split: 'unknown', interpreter: 'python' },
  perl: { split: 'unknown', interpreter: 'other', findObjection: findPerlState },
  'ruby php lua node nodejs Rscript julia source .': { split: 'unknown', interpreter: 'other' },
};

/** An interpreter's name with a version, such as `python3.12`. The group is the name without it. */
export const VERSIONED_INTERPRETER = /^(python|pypy|perl|ruby|php|lua)[\d.]+$/;

/** Paragraph or whole-file mode, `END`, the line number, `eof`, `$seen{…}++`, a range, or a running total. */
const PERL_STATE = /^-\w*0(0|777)|\bEND\b|\$\.(?!\w)|\beof\b|\}\+\+|\/\s*\.\.\s*\/|\+=/;

function findPerlState(words: readonly string[]): Objection | undefined {
  const keepsState = words.some((word) => PERL_STATE.test(word) || reordersAllInput(word));
  return keepsState ? { kind: 'perlState' } : undefined;
}

/** Whether a Perl program does as `print sort <>` does. */
function reordersAllInput(program: string): boolean {
  const linesFromSort = program.match(/(reverse|sort).*/g) ?? [];
  return linesFromSort.some((line) => line.includes('<>'));
}
