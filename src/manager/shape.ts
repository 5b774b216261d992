import type { Input } from '../input/input.js';
import { keyOf } from '../model/worker.js';
import type { JobShape } from '../plan/facts.js';
import { terminatorOf } from '../records/formats.js';
import { withoutBom } from '../records/scanner.js';
import type { CommandSpec } from './command-spec.js';

const JSON_LINES_JUDGED = 50;

/** Why this command cannot be given this input in pieces, if it cannot. */
export function wholeReason(recipe: CommandSpec, input: Input): string | undefined {
  if (recipe.whole !== undefined) return `${recipe.whole} needs the whole input`;
  if (input.indivisible !== undefined) return input.indivisible;
  if (recipe.losesHeader !== undefined && recipe.header === 'stripped' && input.header.length > 0)
    return recipe.losesHeader;
  const terminator = terminatorOf(input.format);
  for (const need of recipe.needs ?? []) {
    if (need === 'table' && (input.format.kind !== 'csv' || input.header.length === 0))
      return 'the command reads a table, and the input is not known to be one (--format csv says so)';
    if (need === 'sequences' && input.format.kind !== 'fasta' && input.format.kind !== 'fastq')
      return 'the command reads sequences, and the input is not known to be FASTA or FASTQ (--format says so)';
    if (need === 'nuls' && !terminator.endsWith('\0'))
      return 'the command reads records that end in NUL (-0 cuts there)';
    if (need !== 'nuls' && !terminator.endsWith('\n'))
      return 'the command reads lines, and these records do not end at line ends';
    if (need === 'jsonLines' && !startsWithJsonLines(input.sample))
      return 'the input is not one JSON value a line';
  }
  return undefined;
}

/** Whether the header goes to the later works too. */
export function repeatsHeader(recipe: CommandSpec, input: Input): boolean {
  return input.header.length > 0 && recipe.header !== 'first';
}

export function shapeOf(
  recipe: CommandSpec,
  input: Input,
  divisible: boolean,
  isRemote: boolean,
): Omit<JobShape, 'size'> {
  const { worker } = recipe;
  return {
    divisible,
    headerEnd: divisible ? input.header.length : 0,
    probesHeader:
      divisible &&
      repeatsHeader(recipe, input) &&
      recipe.header === 'stripped' &&
      recipe.outputHeader === undefined,
    workerKey: keyOf(worker),
    style: recipe.style ?? (worker.kind === 'persistent' ? 'persistent' : 'filter'),
    isRemote,
    allowsUnread: recipe.allowsUnread === true,
    merged: recipe.merge !== undefined,
  };
}

/** Only the start is judged, and by its brackets alone: a damaged record is the command's to report. */
function startsWithJsonLines(sample: Buffer): boolean {
  const lines = withoutBom(sample).toString('latin1').split('\n');
  const whole = lines
    .slice(0, -1)
    .filter((line) => line.trim() !== '')
    .slice(0, JSON_LINES_JUDGED);
  const isOpen = (line: string): boolean => {
    const bare = line.replace(/"(?:[^"\\]|\\.)*("?)/g, (text, closingQuote) => (closingQuote ? '' : text));
    return /^\s*[,\]}]|[,:]\s*$/.test(bare) || bare.split(/[[{]/).length !== bare.split(/[\]}]/).length;
  };
  // A value that is spread over lines shows in its first line and in its last. One such line is a torn record.
  return whole.length === 0
    ? !lines.at(-1)!.trimStart().startsWith('[')
    : !isOpen(whole[0]!) && whole.filter(isOpen).length < 2;
}
