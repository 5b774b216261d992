import { STATEMENT_BOUNDARIES } from './tokens.js';

interface Call {
  /** The token before the parenthesis, which may also be `for` or an operator. */
  readonly name: string;
  readonly index: number;
}

/** An open parenthesis or subscript. */
interface Group {
  readonly call: Call | undefined;
  commas: number;
}

/** Answers questions about a program's structure in constant time. A position is an index into `tokens`. */
export class TokenIndex {
  readonly tokens: readonly string[];
  /** Where each name stands, in order. */
  readonly usesByName = new Map<string, number[]>();
  readonly #calls: (Call | undefined)[] = [];
  readonly #argumentPositions: number[] = [];
  readonly #statementEnds: number[] = [];
  readonly #blockEnds: number[];
  readonly #subscriptEnds: number[];
  readonly #parenthesisEnds: number[];

  constructor(tokens: readonly string[]) {
    this.tokens = tokens;
    let groups: Group[] = [];
    for (const [index, token] of tokens.entries()) {
      const group = groups.at(-1);
      this.#calls.push(group?.call);
      this.#argumentPositions.push(group?.commas ?? 0);
      const call = { name: tokens[index - 1] ?? '', index: index - 1 };
      if (token === ',' && group) group.commas++;
      else if (token === '(' || token === '[')
        groups.push({ call: token === '(' ? call : undefined, commas: 0 });
      else if (token === ')' || token === ']') groups.pop();
      else if (token === '{') groups = [];
      else if (/^[A-Za-z_]/.test(token)) this.#addUse(token, index);
      if (STATEMENT_BOUNDARIES.has(token)) {
        while (this.#statementEnds.length < index) this.#statementEnds.push(index);
      }
    }
    this.#blockEnds = unmatchedClosers(tokens, '{', '}');
    this.#subscriptEnds = unmatchedClosers(tokens, '[', ']');
    this.#parenthesisEnds = unmatchedClosers(tokens, '(', ')');
  }

  /** The token at a position, or an empty string outside the program. */
  tokenAt(index: number): string {
    return this.tokens[index] ?? '';
  }

  /** The innermost call whose parentheses hold a position. */
  callAround(index: number): Call | undefined {
    return this.#calls[index];
  }

  /** Which argument of `callAround` holds a position, from 0. */
  argumentPosition(index: number): number {
    return this.#argumentPositions[index] ?? 0;
  }

  /** Whether a position lies directly between the parentheses of a `for`. */
  isInForHead(index: number): boolean {
    return this.callAround(index)?.name === 'for';
  }

  /** The `)` for the `(` at a position, or the program's end. */
  closerOf(opener: number): number {
    return this.#parenthesisEnds[opener + 1] ?? this.tokens.length;
  }

  /** The next token that ends a statement, or -1. */
  statementEnd(index: number): number {
    return this.#statementEnds[index] ?? -1;
  }

  /** The `}` of the block that holds a position, or the program's end. */
  blockEnd(index: number): number {
    return this.#blockEnds[index] ?? this.tokens.length;
  }

  /** The `]` of the subscript that holds a position, or the program's end. */
  subscriptEnd(index: number): number {
    return this.#subscriptEnds[index] ?? this.tokens.length;
  }

  #addUse(name: string, index: number): void {
    const uses = this.usesByName.get(name);
    if (uses) uses.push(index);
    else this.usesByName.set(name, [index]);
  }
}

/** For each position, the first `close` from there on that has no `open` from there on. */
function unmatchedClosers(tokens: readonly string[], open: string, close: string): number[] {
  const closers = tokens.map(() => tokens.length);
  const unmatched: number[] = [];
  for (let index = tokens.length - 1; index >= 0; index--) {
    if (tokens[index] === close) unmatched.push(index);
    else if (tokens[index] === open) unmatched.pop();
    closers[index] = unmatched.at(-1) ?? tokens.length;
  }
  return closers;
}
