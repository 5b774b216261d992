/** A command line, read the way getopt reads it. */
export interface Arguments {
  /** Each option given, as `-x` or `--long`, with its values. */
  readonly options: ReadonlyMap<string, readonly string[]>;
  readonly operands: readonly string[];
  /** The first option that was not among the known ones. Nothing after it has been read. */
  readonly unknown?: string;
}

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
  const rest = [...words];
  for (let word = rest.shift(); word !== undefined; word = rest.shift()) {
    if (word === '--') operands.push(...rest.splice(0));
    else if (!word.startsWith('-') || word === '-')
      operands.push(word, ...(stopsAtOperand ? rest.splice(0) : []));
    else {
      const long = word.startsWith('--');
      const name = long ? word.split('=')[0]! : word.slice(0, 2);
      const attached = word.slice(name.length + (long ? 1 : 0));
      const count = valueCounts.get(name);
      if (count === undefined) return { options, operands, unknown: name };
      const values = options.get(name) ?? [];
      options.set(name, values);
      if (word.length > name.length && (long || count > 0)) values.push(attached);
      else if (word.length > name.length) rest.unshift(`-${attached}`);
      else values.push(...rest.splice(0, count));
    }
  }
  return { options, operands };
}

export function has({ options }: Arguments, names: string): boolean {
  return names.split(' ').some((name) => options.has(name));
}

export function valuesOf({ options }: Arguments, names: string): string[] {
  return names.split(' ').flatMap((name) => options.get(name) ?? []);
}
