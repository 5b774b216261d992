import { STATEMENT_BOUNDARIES } from './tokens.js';

interface Call {
  /** The token before the parenthesis, which may also be `for` or an operator. */
  readonly name: string;
  readonly index: number;
}

/** Answers questions about a program's structure in constant time. A position is an index into `tokens`. */
export class TokenIndex {
  readonly tokens: readonly string[];
  /** Where each name stands, in order. */
  readonly usesByName = new Map<string, number[]>();
  readonly #calls: (Call | undefined)[] = [];
  readonly #commasBefore: number[] = [];
  readonly #statementEnds: number[] = [];
  readonly #blockEnds: number[];
  readonly #subscriptEnds: number[];

  constructor(tokens: readonly string[]) {
    this.tokens = tokens;
    let openCalls: Call[] = [];
    let commas = 0;
    for (const [index, token] of tokens.entries()) {
      this.#calls.push(openCalls.at(-1));
      this.#commasBefore.push(commas);
      const previous = tokens[index - 1];
      if (token === ',') commas++;
      else if (token === '(' && previous !== undefined) openCalls.push({ name: previous, index: index - 1 });
      else if (token === ')') openCalls.pop();
      else if (token === '{') openCalls = [];
      else if (/^[A-Za-z_]/.test(token)) this.#addUse(token, index);
      if (STATEMENT_BOUNDARIES.has(token)) {
        while (this.#statementEnds.length < index) this.#statementEnds.push(index);
      }
    }
    this.#blockEnds = unmatchedClosers(tokens, '{', '}');
    this.#subscriptEnds = unmatchedClosers(tokens, '[', ']');
  }

  /** The token at a position, or an empty string outside the program. */
  tokenAt(index: number): string {
    return this.tokens[index] ?? '';
  }

  /** The innermost call whose parentheses hold a position. */
  callAround(index: number): Call | undefined {
    return this.#calls[index];
  }

  commasBetween(from: number, to: number): number {
    return (this.#commasBefore[to] ?? 0) - (this.#commasBefore[from] ?? 0);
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
