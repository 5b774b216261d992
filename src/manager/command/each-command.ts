import { filledCommand, takingRecord, type Place } from '../../commands/placeholders/item-command.js';
import type { ItemPlaceholder } from '../../commands/placeholders/item-placeholder.js';
import { shellScriptOf } from '../../commands/shell/shell-call.js';
import { usageError } from '../../model/errors.js';
import { ITEM_VARIABLE } from '../../model/item.js';
import { shellQuote } from '../../model/text.js';
import { markerOf } from '../../model/work-files.js';
import type { FilterWorker } from '../../model/worker.js';
import type { CommandOptions } from '../options.js';
import { filterWorkerOf } from './filter-worker.js';

/** A command that is run for each record. */
export interface EachCommand {
  /** The placeholders, by the variables that hold their values. */
  readonly placeholders: ReadonlyMap<string, ItemPlaceholder>;
  /** The command with its placeholders. */
  readonly words: readonly string[];
  /** It is a script that may evaluate some text as a number, or as a variable's name. */
  readonly mayEvaluate: boolean;
  /** The command as a line of shell, with these values in it. */
  lineFor(valueOf: (placeholder: ItemPlaceholder) => string): string;
}

const MAY_EVALUATE =
  /\(\(|\$\[|\w\[|\]=|\[\[.* -(v|eq|ne|[lg][te]) |\$\{\w+:[^-=?+]|\b(let|read|declare|local)\b/;

/** A variable that has not got through, as into a container, stops the script. */
const EXPANSIONS: Record<Place, (variable: string) => string> = {
  argument: markerOf,
  bare: (variable) => `"\${${variable}?}"`,
  single: (variable) => `'"\${${variable}?}"'`,
  ansi: (variable) => `'"\${${variable}?}"$'`,
  double: (variable) => `\${${variable}?}`,
  expanded: (variable) => `\${${variable}?}`,
};

const LITERALS: Record<Place, (value: string) => string> = {
  argument: (value) => value,
  bare: shellQuote,
  single: (value) => value.replaceAll("'", String.raw`'\''`),
  ansi: (value) => value.replace(/['\\]/g, '\\$&'),
  double: (value) => value.replace(/["$`\\]/g, '\\$&'),
  expanded: (value) => value.replace(/[$`\\]/g, '\\$&'),
};

/** `typed` is the command with its placeholders. No record ever becomes a part of a script's text. */
export async function eachCommandOf(
  typed: readonly string[],
  options: CommandOptions,
): Promise<{ worker: FilterWorker; each: EachCommand }> {
  const isOwnScript = options.script !== undefined;
  if (typed.some((word) => word.includes('{%}')))
    throw usageError("{%} is GNU parallel's; a script finds its slot, from 0, in GANGSAW_SLOT");
  const given = takingRecord(typed, isOwnScript);
  const placeholders = new Map<string, ItemPlaceholder>();
  const argv = filledCommand(given, (placeholder, place) => {
    const isWhole = placeholder.text === '{}' && !placeholder.isArithmetic;
    const variable = isWhole ? ITEM_VARIABLE : `${ITEM_VARIABLE}_${placeholders.size + 1}`;
    placeholders.set(variable, placeholder);
    return EXPANSIONS[place](variable);
  });
  const worker = await filterWorkerOf(argv, options);
  const mayEvaluate = MAY_EVALUATE.test(shellScriptOf(argv) ?? '');
  const lineFor: EachCommand['lineFor'] = (valueOf) => {
    const words = filledCommand(given, (found, place) => LITERALS[place](valueOf(found)));
    return isOwnScript ? words.at(-1)! : words.map(shellQuote).join(' ');
  };
  return {
    worker,
    each: { placeholders, lineFor, words: given, mayEvaluate },
  };
}
