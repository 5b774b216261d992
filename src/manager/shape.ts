import type { Input } from '../input/input.js';
import { keyOf } from '../model/worker.js';
import type { JobShape } from '../plan/facts.js';
import { terminatorOf } from '../records/formats.js';
import { LF, withoutBom } from '../records/scanner.js';
import type { Recipe } from './recipe.js';

/** Why this command cannot be given this input in pieces, if it cannot. */
export function wholeReason(recipe: Recipe, input: Input): string | undefined {
  if (recipe.whole !== undefined) return `${recipe.whole} needs the whole input`;
  if (input.indivisible !== undefined) return input.indivisible;
  if (recipe.mixesHeader && recipe.header === 'stripped' && input.header.length > 0) return 'a header in every work would be sorted in among the records';
  const terminator = terminatorOf(input.format);
  for (const need of recipe.needs ?? []) {
    if (need === 'table' && (input.format.kind !== 'csv' || input.header.length === 0)) return 'the command reads a table, and the input is not known to be one (--format csv says so)';
    if (need === 'nuls' && !terminator.endsWith('\0')) return 'the command reads records that end in NUL (-0 cuts there)';
    if (need !== 'nuls' && !terminator.endsWith('\n')) return 'the command reads lines, and these records do not end at line ends';
    if (need === 'jsonLines' && !startsWithJsonLines(input.sample)) return 'the input is not one JSON value a line';
  }
  return undefined;
}

/** Whether the header goes to the later works too. */
export function repeatsHeader(recipe: Recipe, input: Input): boolean {
  return input.header.length > 0 && recipe.header !== 'first';
}

export function shapeOf(recipe: Recipe, input: Input, divisible: boolean, runnerTrims: boolean): Omit<JobShape, 'size'> {
  const { worker } = recipe;
  const local = recipe.style ?? (worker.kind === 'persistent' ? 'persistent' : 'trimmed');
  return {
    divisible,
    headerEnd: divisible ? input.header.length : 0,
    probesHeader: divisible && repeatsHeader(recipe, input) && recipe.header === 'stripped' && recipe.outputHeader === undefined,
    workerKey: keyOf(worker),
    style: runnerTrims ? local : 'remote',
    allowsUnread: recipe.allowsUnread === true,
    merged: recipe.merge !== undefined,
  };
}

/** Only the first line is judged: a damaged record further on is the command's to report. */
function startsWithJsonLines(sample: Buffer): boolean {
  const end = sample.indexOf(LF);
  const line = withoutBom(sample).toString('utf8', 0, end < 0 ? undefined : end).trim();
  if (end < 0 || line === '') return true;
  // Printed JSON breaks its lines after one of these, or within an array.
  return !/[[{,:]$/.test(line) && (!/^[[{]/.test(line) || /[\]}]$/.test(line));
}
