import { ExpressionParser, Unreadable } from './parse-expression.js';
import type { Node, Program } from './syntax.js';
import { tokenize } from './tokens.js';

const STATEMENT_ENDS = [';', '\n', '}'];
const REDIRECTIONS = ['>', '>>', '|'];

/** Unset where the program is not POSIX awk, or is nested too deeply. */
export function parseAwk(text: string, tokens = tokenize(text)): Program | undefined {
  try {
    return tokens && { text, root: new ProgramParser(tokens).program() };
  } catch (error) {
    if (error instanceof Unreadable) return undefined;
    throw error;
  }
}

/** Reads awk's rules and statements. */
class ProgramParser extends ExpressionParser {
  program(): Node {
    const items: Node[] = [];
    while (this.peek() !== '') if (!this.accept('\n', ';')) items.push(this.#item());
    return this.node('program', '', 0, items);
  }

  #item(): Node {
    const from = this.position;
    if (this.accept('BEGIN')) return this.node('BEGIN', '', from, [this.#block()]);
    if (this.accept('END')) return this.node('END', '', from, [this.#block()]);
    if (this.accept('function', 'func')) {
      const name = this.name();
      const parameters = this.#head(() => this.listUpTo(')'));
      return this.node('function', name, from, [...parameters, this.#block()]);
    }
    const patterns = this.peek() === '{' ? [this.empty()] : this.list();
    const pattern = patterns.length > 1 ? this.node('range', '', from, patterns) : patterns[0]!;
    const action = this.peek() === '{' ? this.#block() : this.empty();
    return this.node('rule', '', from, [pattern, action, this.empty()]);
  }

  #block(): Node {
    const from = this.position;
    const statements: Node[] = [];
    this.expect('{');
    while (!this.accept('}')) if (!this.accept('\n', ';')) statements.push(this.#statement());
    return this.node('block', '', from, statements);
  }

  #statement(): Node {
    return this.nested(() => {
      const from = this.position;
      this.skipNewlines();
      if (this.peek() === '{') return this.#block();
      if (this.accept(';')) return this.empty();
      if (this.accept('if')) return this.#if(from);
      if (this.accept('for')) return this.#for(from);
      if (this.accept('while'))
        return this.node('loop', '', from, [
          this.empty(),
          this.#condition(),
          this.empty(),
          this.#statement(),
        ]);
      return this.accept('do') ? this.#do(from) : this.#simpleStatement();
    });
  }

  /** What stands between the parentheses of a head. `read` takes the closing one. */
  #head(read: () => Node[]): Node[] {
    this.expect('(');
    const parts = read();
    this.skipNewlines();
    return parts;
  }

  #condition(): Node {
    this.expect('(');
    const condition = this.expression();
    this.expect(')');
    return condition;
  }

  #if(from: number): Node {
    const parts = [this.#condition(), this.#statement()];
    const end = this.position;
    this.skipNewlines();
    if (this.accept('else')) return this.node('if', '', from, [...parts, this.#statement()]);
    this.position = end;
    return this.node('if', '', from, [...parts, this.empty()]);
  }

  #for(from: number): Node {
    const isOverArray = this.peek(2) === 'in' && this.peek(4) === ')';
    const followedBy = (end: string, read: () => Node): Node => {
      const part = this.peek() === end ? this.empty() : read();
      this.expect(end);
      this.skipNewlines();
      return part;
    };
    const head = this.#head(() =>
      isOverArray
        ? ['in', ')'].map((end) => followedBy(end, () => this.variable()))
        : [';', ';', ')'].map((end) => followedBy(end, () => this.expression())),
    );
    return this.node(isOverArray ? 'forIn' : 'loop', '', from, [...head, this.#statement()]);
  }

  #do(from: number): Node {
    const body = this.#statement();
    this.skipNewlines();
    this.expect('while');
    const condition = this.#condition();
    this.accept(';');
    return this.node('do', '', from, [body, condition]);
  }

  #simpleStatement(): Node {
    const from = this.position;
    const print = this.accept('print', 'printf');
    const keyword = print ?? this.accept('delete', 'next', 'nextfile', 'exit', 'return', 'break', 'continue');
    const operands = print ? this.#printOperands() : this.#isAtEnd() ? [] : [this.expression()];
    if (!this.#isAtEnd()) throw new Unreadable();
    this.accept(';');
    const kind = print ? 'print' : keyword === 'delete' ? 'delete' : keyword ? 'jump' : 'expression';
    if (operands.length === 0 && kind !== 'print' && kind !== 'jump') throw new Unreadable();
    return this.node(kind, keyword ?? '', from, operands);
  }

  #printOperands(): Node[] {
    this.isInPrint = true;
    const operands = this.#isAtEnd() || REDIRECTIONS.includes(this.peek()) ? [] : this.list();
    const from = this.position;
    const operator = this.accept(...REDIRECTIONS);
    if (operator) operands.push(this.node('redirect', operator, from, [this.expression()]));
    this.isInPrint = false;
    return operands;
  }

  #isAtEnd(): boolean {
    return STATEMENT_ENDS.includes(this.peek());
  }
}
