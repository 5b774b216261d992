import { bracketsAround, type Brackets } from '../brackets.js';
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
  readonly #statementEnds: number[] = [];
  readonly #blocks: (Brackets | undefined)[];
  readonly #brackets: (Brackets | undefined)[];

  constructor(tokens: readonly string[]) {
    this.tokens = tokens;
    this.#blocks = bracketsAround(tokens, ['{}']);
    this.#brackets = bracketsAround(tokens);
    for (const [index, token] of tokens.entries()) {
      if (/^[A-Za-z_]/.test(token)) this.#addUse(token, index);
      if (STATEMENT_BOUNDARIES.has(token)) {
        while (this.#statementEnds.length < index) this.#statementEnds.push(index);
      }
    }
  }

  /** The token at a position, or an empty string outside the program. */
  tokenAt(index: number): string {
    return this.tokens[index] ?? '';
  }

  /** The innermost call whose parentheses hold a position. */
  callAround(index: number): Call | undefined {
    const opener = this.#brackets[index]?.opener ?? -1;
    return this.tokenAt(opener) === '(' ? { name: this.tokenAt(opener - 1), index: opener - 1 } : undefined;
  }

  /** Which argument of `callAround` holds a position, from 0. All after the third count as 3. */
  argumentPosition(index: number): number {
    const commas = this.#brackets[index]?.commas.slice(0, 3) ?? [];
    return commas.filter((comma) => comma < index).length;
  }

  isInBlock(index: number): boolean {
    return this.#blocks[index] !== undefined;
  }

  isInBrackets(index: number): boolean {
    return this.#brackets[index] !== undefined;
  }

  /** Whether a position lies directly between the parentheses of a `for`. */
  isInForHead(index: number): boolean {
    return this.callAround(index)?.name === 'for';
  }

  /** The closer for the `(` or `[` at a position, or the program's end. */
  closerOf(opener: number): number {
    return this.#brackets[opener + 1]?.closer ?? this.tokens.length;
  }

  /** The next token that ends a statement, or -1. */
  statementEnd(index: number): number {
    return this.#statementEnds[index] ?? -1;
  }

  /** The `}` of the block that holds a position, or the program's end. */
  blockEnd(index: number): number {
    return this.#blocks[index]?.closer ?? this.tokens.length;
  }

  #addUse(name: string, index: number): void {
    const uses = this.usesByName.get(name);
    if (uses) uses.push(index);
    else this.usesByName.set(name, [index]);
  }
}
