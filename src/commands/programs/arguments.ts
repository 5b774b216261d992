import { isStdin } from '../../model/stdin.js';

/** A command line, read the way getopt reads it. */
export interface Arguments {
  /** Each option given, as `-x` or `--long`, with its values. */
  readonly options: ReadonlyMap<string, readonly string[]>;
  readonly operands: readonly string[];
  /** Where the operands, and a `--` that ends the options, stand among the words. */
  readonly nonOptionIndexes: readonly number[];
  /** The first option that was not among the known ones. Nothing after it has been read. */
  readonly unknown?: string;
}

/** For a command that takes a number as an option, as in `nice -19` and `gzip -9`. */
export const DIGIT_OPTIONS = '-0 -1 -2 -3 -4 -5 -6 -7 -8 -9';

/**
 * `known` lists options between spaces. Each `=` after a name is a value that it takes.
 * A long option with none may still be given one, as in `--color=never`.
 */
export function parseArguments(
  words: readonly string[],
  known: string,
  stopsAtOperand: boolean = false,
): Arguments {
  const valueCounts = new Map(
    known.split(/\s+/).map((entry) => [entry.replace(/=+$/, ''), entry.split('=').length - 1]),
  );
  const options = new Map<string, string[]>();
  const operands: string[] = [];
  const nonOptionIndexes: number[] = [];
  let optionsEnded = false;
  for (let index = 0; index < words.length; index++) {
    const word = words[index]!;
    if (optionsEnded || !word.startsWith('-') || word === '-' || word === '--') {
      const isMarker: boolean = word === '--' && !optionsEnded;
      if (!isMarker) operands.push(word);
      nonOptionIndexes.push(index);
      optionsEnded ||= isMarker || stopsAtOperand;
      continue;
    }
    for (const { name, attached } of optionsIn(word, valueCounts)) {
      const valueCount = valueCounts.get(name);
      if (valueCount === undefined) return { options, operands, nonOptionIndexes, unknown: name };
      const values = attached === undefined ? words.slice(index + 1, index + 1 + valueCount) : [attached];
      if (attached === undefined) index += valueCount;
      if (!options.has(name)) options.set(name, []);
      options.get(name)?.push(...values);
    }
  }
  return { options, operands, nonOptionIndexes };
}

/**
 * The options in one word, such as `-vFfpatterns` or `--file=patterns`, with a value that is part of the
 * word.
 */
function* optionsIn(
  word: string,
  valueCounts: ReadonlyMap<string, number>,
): Generator<{ name: string; attached?: string }> {
  if (word.startsWith('--')) {
    const equals = word.indexOf('=');
    return yield equals < 0
      ? { name: word }
      : { name: word.slice(0, equals), attached: word.slice(equals + 1) };
  }
  for (let index = 1; index < word.length; index++) {
    const name = `-${word[index]}`;
    if (valueCounts.get(name) && index + 1 < word.length)
      return yield { name, attached: word.slice(index + 1) };
    yield { name };
  }
}

/** Whether any of the options is given. `names` lists them between spaces. */
export function has({ options }: Arguments, names: string): boolean {
  return names.split(' ').some((name) => options.has(name));
}

/** The values of all the options that `names` lists between spaces. */
export function valuesOf({ options }: Arguments, names: string): string[] {
  return names.split(' ').flatMap((name) => options.get(name) ?? []);
}

/**
 * Reads a call's arguments. Unset where it has an option that is not `known`, or names a file.
 * `textOperands` is how many leading operands are no files.
 */
export function readArguments(
  words: readonly string[],
  known: string,
  textOperands: (args: Arguments) => number = () => 0,
): Arguments | undefined {
  const args = parseArguments(words, known);
  const files = args.operands.slice(textOperands(args));
  const readsStdinOnce = files.length <= 1 && files.every(isStdin);
  return args.unknown === undefined && readsStdinOnce ? args : undefined;
}
