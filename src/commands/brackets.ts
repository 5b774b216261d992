/** A pair of brackets in an awk or Perl program. Each position is an index into the program's tokens. */
export interface Brackets {
  readonly opener: number;
  /** The program's end, where they are never closed. */
  closer: number;
  /** The commas directly between them. */
  readonly commas: number[];
}

/**
 * For each position, the innermost pair around it. A closer is inside its own pair, and an opener is not.
 * `kinds` lists the pairs that count. Default: parentheses and subscripts.
 */
export function bracketsAround(
  tokens: readonly string[],
  kinds: readonly string[] = ['()', '[]'],
): (Brackets | undefined)[] {
  const open: Brackets[] = [];
  return tokens.map((token, index) => {
    const around = open.at(-1);
    if (kinds.some((kind) => token === kind[0]))
      open.push({ opener: index, closer: tokens.length, commas: [] });
    else if (around && kinds.some((kind) => token === kind[1])) open.pop()!.closer = index;
    else if (token === ',') around?.commas.push(index);
    return around;
  });
}
