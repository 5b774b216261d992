/** Blanks, a continued line or a comment. A NUL is the mark of a word that the shell has yet to expand. */
const SKIPPED = /(?:[ \t\r\0]|\\\n)+|#.*/y;
const STRING = /"(?:\\[^]|[^"\\])*"/;
const NUMBER = /0[xX][\da-fA-F]+|(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?/;
const OPERATOR = /\+\+|--|&&|\|\||>>|!~|\*\*=?|[-+*/%^=!<>]=/;
const TOKEN = new RegExp(`${STRING.source}|[A-Za-z_]\\w*|${NUMBER.source}|${OPERATOR.source}|[^]`, 'y');
/** The lookahead and its backreference keep a bracket expression from being read a second way. */
const REGEX = /\/(?:\\.|(?=(\[\^?\]?(?:\[:\w+:\]|[^\]])*\]))\1|[^/\\\n[])*\//y;
/** After these keywords, `/` starts a regular expression. After any other name it divides. */
const TAKES_EXPRESSION = new Set(['print', 'printf', 'return', 'case']);

export interface Token {
  readonly text: string;
  readonly kind: 'name' | 'number' | 'string' | 'regex' | 'operator';
  readonly start: number;
}

/** An awk program's tokens, less blanks and comments. Unset where a string or a regex is never closed. */
export function tokenize(program: string): Token[] | undefined {
  const tokens: Token[] = [];
  const matchAt = (pattern: RegExp, start: number): string | undefined => {
    pattern.lastIndex = start;
    return pattern.exec(program)?.[0];
  };
  for (let start = 0; start < program.length;) {
    const skipped = matchAt(SKIPPED, start);
    const isRegex = program[start] === '/' && !endsValue(tokens.at(-1));
    const text = skipped ?? matchAt(isRegex ? REGEX : TOKEN, start);
    if (text === undefined || text === '"') return undefined;
    if (skipped === undefined) tokens.push({ text, kind: isRegex ? 'regex' : kindOf(text), start });
    start += text.length;
  }
  return tokens;
}

function endsValue(token: Token | undefined): boolean {
  if (!token || TAKES_EXPRESSION.has(token.text)) return false;
  return token.kind !== 'operator' || [')', ']', '++', '--'].includes(token.text);
}

function kindOf(text: string): Token['kind'] {
  if (text.startsWith('"')) return 'string';
  if (/^\.?\d/.test(text)) return 'number';
  return /^\w/.test(text) ? 'name' : 'operator';
}
