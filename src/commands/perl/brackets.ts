/** A pair of brackets in a Perl program. Each position is an index into the program's tokens. */
export interface Brackets {
  readonly opener: number;
  /** The program's end, where they are never closed. */
  closer: number;
  /** The commas directly between them. */
  readonly commas: number[];
}

/** For each position, the innermost pair around it. A closer is inside its own pair, and an opener is not. */
export function bracketsAround(tokens: readonly string[]): (Brackets | undefined)[] {
  const open: Brackets[] = [];
  return tokens.map((token, index) => {
    const around = open.at(-1);
    if (token === '(' || token === '[') open.push({ opener: index, closer: tokens.length, commas: [] });
    else if (around && (token === ')' || token === ']')) open.pop()!.closer = index;
    else if (token === ',') around?.commas.push(index);
    return around;
  });
}
