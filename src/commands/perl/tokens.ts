const OPERATOR = String.raw`\+\+|--|->|=>|[=!]~|\.\.\.?|<=>|[=!<>]=|(?:\*\*|&&|\|\||//|<<|>>|[-+*/%.|&^])=?`;
/** Blanks, a comment, a name, a number, an operator, or any other character. */
const TOKEN = new RegExp(String.raw`\s+|#.*|[A-Za-z_]\w*(?:::\w+)*|\d\w*(?:\.\d+)?|${OPERATOR}|[^]`, 'y');
/** A variable with its sigil. The groups are its name, and a bracket that makes it an element. */
const VARIABLE =
  /(?:\$#(?=\w)|[$@%])(?:\{(\w+|\.)\}|((?:::)?\w+(?:::\w+)*)|(?<=\$)([.,/\\|"&`'+;!@]))(?=([[{]?))/y;
/** An escape, the code in `@{[ … ]}`, which is the group, or a sigil. */
const VARIABLE_IN_TEXT = /\\.|@\{\[(.{0,400}?)\]\}|[$@](?=[\w{&.])/gs;
const LINE_READ = /<(?:STDIN|ARGV|<>)?>/y;
const QUOTE_OPERATOR = /(s|tr|y|m|q[qwrx]?)\s*(?!=>)([^\w\s)};])/y;
const FLAGS = /[a-z]*/y;
const CLOSERS: Readonly<Record<string, string>> = { '(': ')', '[': ']', '{': '}', '<': '>' };
/** After these, `/` divides and `%` is a remainder. */
const VALUE = /^([$@%].|[\d")\]]|\+\+|--|<>|\/\/[ms]|time$|length$)/;

/** Stands for a match, and for a substitution or a translation. */
export const MATCH = '//m';
export const SUBSTITUTION = '//s';
/** Stands for `m?…?`, which matches only once in a run. */
export const MATCH_ONCE = '//m?';

/**
 * A Perl program's tokens, without blanks and comments. Unset where a literal is never closed.
 *
 * - A variable has the sigil of what it is a part of, so `$x{a}` gives `%x`.
 * - A subscript's braces become square brackets, so any brace that is left is a block's.
 * - A string becomes `""`. It is followed by the variables in it, each with another `""`. So is a pattern.
 */
export function tokenize(program: string): string[] | undefined {
  return new Tokenizer(program).run();
}

class Tokenizer {
  readonly #program: string;
  readonly #tokens: string[] = [];
  /** For each open brace, the token that its closer is to become. */
  readonly #openBraces: string[] = [];
  #index = 0;

  constructor(program: string) {
    this.#program = program;
  }

  run(): string[] | undefined {
    while (this.#index < this.#program.length) if (!this.#readToken()) return undefined;
    return this.#tokens;
  }

  /** Returns false for a literal that is never closed. */
  #readToken(): boolean {
    const previous = this.#tokens.at(-1) ?? ';';
    const followsValue = VALUE.test(previous);
    const character = this.#program[this.#index]!;
    const variable = character === '%' && followsValue ? undefined : this.#take(VARIABLE);
    if (variable) return this.#push(variableOf(variable));
    if (!followsValue && this.#take(LINE_READ)) return this.#push('<>');
    // `-s FILE` is a test.
    const quote = previous === '-' || previous === '->' ? undefined : this.#take(QUOTE_OPERATOR);
    if (quote) return this.#readQuote(quote[1]!, quote[2]!);
    if ('"\'`'.includes(character) || (character === '/' && !followsValue)) {
      this.#index++;
      return this.#readQuote({ '/': 'm', "'": 'q' }[character] ?? 'qq', character);
    }
    const token = this.#take(TOKEN)![0];
    if (token === '{') {
      const isSubscript = /^([$@%]|\]|->)/.test(previous);
      this.#openBraces.push(isSubscript ? ']' : '}');
      return this.#push(isSubscript ? '[' : '{');
    }
    if (token === '}') return this.#push(this.#openBraces.pop() ?? '}');
    return /^[\s#]/.test(token) || this.#push(token);
  }

  /** Reads what follows a quote-like operator and its opening delimiter. */
  #readQuote(operator: string, opener: string): boolean {
    const first = this.#readUpToCloserOf(opener);
    if (first === undefined) return false;
    if (!['s', 'tr', 'y'].includes(operator)) {
      const match = opener === '?' ? MATCH_ONCE : MATCH;
      this.#push(operator === 'm' ? match : '""');
      if (operator === 'm' || operator === 'qr') this.#take(FLAGS);
      return operator === 'q' || operator === 'qw' || this.#pushVariablesIn(first);
    }
    const secondOpener = opener in CLOSERS ? this.#take(/\s*(\S)/y)?.[1] : opener;
    const second = secondOpener === undefined ? undefined : this.#readUpToCloserOf(secondOpener);
    if (second === undefined) return false;
    const isCode = this.#take(FLAGS)![0].includes('e');
    this.#push(SUBSTITUTION);
    if (operator !== 's') return true;
    this.#pushVariablesIn(first);
    if (!isCode) return this.#pushVariablesIn(second, isCapture);
    const code = tokenize(second.replaceAll('\\/', '/'));
    if (!code) return false;
    for (const token of ['do', '{', ...code, '}', '""']) this.#push(isCapture(token) ? '""' : token);
    return true;
  }

  #readUpToCloserOf(opener: string): string | undefined {
    const closer = CLOSERS[opener] ?? opener;
    const start = this.#index;
    for (let depth = 1; this.#index < this.#program.length; this.#index++) {
      const character = this.#program[this.#index];
      if (character === '\\') this.#index++;
      else if (character === closer) depth--;
      else if (character === opener) depth++;
      if (depth === 0) return this.#program.slice(start, this.#index++);
    }
    return undefined;
  }

  #pushVariablesIn(text: string, isSkipped: (variable: string) => boolean = () => false): true {
    for (const { index, 1: code } of text.matchAll(VARIABLE_IN_TEXT)) {
      if (code !== undefined) this.#tokens.push(...(tokenize(code) ?? []), '""');
      VARIABLE.lastIndex = index;
      const match = VARIABLE.exec(text);
      if (match && !isSkipped(variableOf(match))) this.#tokens.push(variableOf(match), '""');
    }
    return true;
  }

  #take(pattern: RegExp): RegExpExecArray | undefined {
    pattern.lastIndex = this.#index;
    const match = pattern.exec(this.#program) ?? undefined;
    if (match) this.#index = pattern.lastIndex;
    return match;
  }

  #push(token: string): true {
    this.#tokens.push(token);
    return true;
  }
}

/** Whether a variable holds a part of the last successful match, as `$1` does. */
export function isCapture(token: string): boolean {
  return /^(\$([1-9]\d*|[&`'+])|[@%]\+)$/.test(token);
}

function variableOf([text, braced, plain, punctuation, bracket]: RegExpExecArray): string {
  const name = braced ?? plain ?? punctuation;
  if (bracket === '[' || text.startsWith('$#')) return `@${name}`;
  return (bracket === '{' ? '%' : text.charAt(0)) + name;
}
