import type { Kind, Node } from './syntax.js';
import type { Token } from './tokens.js';

/** The binary operators, from the loosest to the tightest. The empty one is concatenation. */
const LEVELS = ['||', '&&', 'in', '~ !~', '< <= > >= == != |', '', '+ -', '* / %'].map((level) =>
  level.split(' '),
);
const CONCATENATION = LEVELS.findIndex((level) => level.includes(''));
const ASSIGNMENTS = ['=', '+=', '-=', '*=', '/=', '%=', '^=', '**='];
const KEYWORDS = new Set(
  `BEGIN END function func if else while for do break continue next nextfile exit return delete in print
  printf`.split(/\s+/),
);
/** A blank may follow the name of one of these. After another name, it makes a concatenation. */
const POSIX_FUNCTIONS = new Set(
  `length substr index split sub gsub match sprintf sin cos atan2 exp log sqrt int rand srand tolower toupper
  system close fflush`.split(/\s+/),
);
/** A deeper tree is not read, so that no walk over one can run out of stack. */
const HEIGHT_MAX = 400;
/** Nor is one with more levels of brackets and blocks, each of which takes the parser many calls. */
const DEPTH_MAX = 120;

/** The program is not awk as this parser knows it. */
export class Unreadable extends Error {}

/** Reads awk's expressions from tokens, by recursive descent. */
export class ExpressionParser {
  /** Among a print's arguments, `>` and `|` redirect. */
  protected isInPrint = false;
  protected position = 0;
  readonly #tokens: readonly Token[];
  readonly #heights = new Map<Node, number>();
  #depth = 0;

  constructor(tokens: readonly Token[]) {
    this.#tokens = tokens;
  }

  /** A token's text, or an empty string past the end. */
  protected peek(ahead: number = 0): string {
    return this.#tokens[this.position + ahead]?.text ?? '';
  }

  protected accept(...texts: readonly string[]): string | undefined {
    const text = this.peek();
    if (text === '' || !texts.includes(text)) return undefined;
    this.position++;
    return text;
  }

  protected expect(text: string): void {
    if (!this.accept(text)) throw new Unreadable();
  }

  protected skipNewlines(): void {
    while (this.accept('\n'));
  }

  /** Makes a node of the tokens from the position `from` up to here. */
  protected node(kind: Kind, name: string, from: number, children: readonly Node[] = []): Node {
    const last = this.#tokens[this.position - 1];
    const end = last ? last.start + last.text.length : 0;
    const node = { kind, name, children, start: this.#tokens[from]?.start ?? end, end };
    const height = 1 + children.reduce((most, child) => Math.max(most, this.#heights.get(child) ?? 0), 0);
    if (height > HEIGHT_MAX) throw new Unreadable();
    this.#heights.set(node, height);
    return node;
  }

  protected empty(): Node {
    return this.node('empty', '', this.position);
  }

  protected nested(read: () => Node): Node {
    if (++this.#depth > DEPTH_MAX) throw new Unreadable();
    const node = read();
    this.#depth--;
    return node;
  }

  protected name(): string {
    const token = this.#tokens[this.position++];
    if (token?.kind !== 'name' || KEYWORDS.has(token.text)) throw new Unreadable();
    return token.text;
  }

  protected variable(): Node {
    const from = this.position;
    return this.node('variable', this.name(), from);
  }

  protected expression(): Node {
    const from = this.position;
    const condition = this.#binary(0);
    if (!this.accept('?')) return condition;
    const chosen = this.#branch();
    this.expect(':');
    return this.node('ternary', '', from, [condition, chosen, this.#branch()]);
  }

  protected list(): Node[] {
    const expressions = [this.expression()];
    while (this.accept(',')) expressions.push(this.#branch());
    return expressions;
  }

  /** The expressions after an opening bracket. */
  protected listUpTo(closer: string): Node[] {
    const { isInPrint } = this;
    this.isInPrint = false;
    const expressions = this.peek() === closer ? [] : this.list();
    this.expect(closer);
    this.isInPrint = isInPrint;
    return expressions;
  }

  #branch(): Node {
    this.skipNewlines();
    return this.nested(() => this.expression());
  }

  #binary(level: number): Node {
    if (level === LEVELS.length) return this.#unary();
    const from = this.position;
    let left = this.#binary(level + 1);
    for (let operator; (operator = this.#operatorAt(level)) !== undefined;) {
      if (operator === '&&' || operator === '||') this.skipNewlines();
      left =
        operator === 'in'
          ? this.node('in', this.name(), from, left.kind === 'group' ? left.children : [left])
          : this.node('binary', operator, from, [left, this.#binary(level + 1)]);
    }
    return left;
  }

  #operatorAt(level: number): string | undefined {
    if (level === CONCATENATION) return this.#startsOperand() ? '' : undefined;
    const redirects = this.isInPrint && ['>', '|'].includes(this.peek());
    return redirects ? undefined : this.accept(...LEVELS[level]!);
  }

  #startsOperand(): boolean {
    const token = this.#tokens[this.position];
    if (!token) return false;
    return token.kind === 'operator'
      ? ['$', '(', '++', '--'].includes(token.text)
      : !KEYWORDS.has(token.text);
  }

  #unary(): Node {
    return this.nested(() => {
      const from = this.position;
      const sign = this.accept('!', '-', '+');
      if (sign) return this.node('unary', sign, from, [this.#unary()]);
      const base = this.#changed();
      return this.accept('^', '**') ? this.node('binary', '^', from, [base, this.#unary()]) : base;
    });
  }

  /** An assignment takes all that follows it, whatever operator comes before, as in `a && b = c`. */
  #changed(): Node {
    const from = this.position;
    const operand = this.#primary();
    if (!['variable', 'element', 'field'].includes(operand.kind)) return operand;
    const step = this.accept('++', '--');
    if (step) return this.node('increment', step, from, [operand]);
    const operator = this.accept(...ASSIGNMENTS);
    return operator ? this.node('assign', operator, from, [operand, this.expression()]) : operand;
  }

  #primary(): Node {
    const from = this.position;
    const token = this.#tokens[from];
    if (!token) throw new Unreadable();
    if (token.kind === 'name') return this.#named(token);
    this.position++;
    if (token.kind !== 'operator') return this.node(token.kind, token.text, from);
    if (token.text === '(') return this.node('group', '', from, this.listUpTo(')'));
    const kind = { $: 'field' as const, '++': 'increment' as const, '--': 'increment' as const }[token.text];
    if (!kind) throw new Unreadable();
    return this.node(kind, token.text, from, [this.nested(() => this.#primary())]);
  }

  #named({ start }: Token): Node {
    const from = this.position;
    const name = this.name();
    if (name === 'getline') return this.#getline(from);
    const isAdjacent = this.#tokens[this.position]?.start === start + name.length;
    const isCall = (isAdjacent || POSIX_FUNCTIONS.has(name)) && this.accept('(');
    if (isCall || name === 'length') return this.node('call', name, from, isCall ? this.listUpTo(')') : []);
    if (!this.accept('[')) return this.node('variable', name, from);
    const subscripts = this.listUpTo(']');
    // gawk's arrays of arrays are no part of the awk that the analyses know.
    if (subscripts.length === 0 || this.peek() === '[') throw new Unreadable();
    return this.node('element', name, from, subscripts);
  }

  #getline(from: number): Node {
    const target = this.#startsOperand() ? [this.nested(() => this.#primary())] : [];
    const file = this.accept('<') ? [this.nested(() => this.#primary())] : [];
    return this.node('getline', '', from, [...target, ...file]);
  }
}
