/** Blanks, a continued line, a comment, a string, a name, a number, an operator, or any other character. */
const TOKEN =
  /[ \t\r]+|\\\n|#.*|"(?:\\[^]|[^"\\])*"|[A-Za-z_]\w*|\d[\w.]*|\+\+|--|&&|\|\||>>|\*\*=|[-+*/%^=!<>]=|[^]/y;
/** The lookahead and its backreference keep a bracket expression from being read a second way. */
const REGEX = /\/(?:\\.|(?=(\[\^?\]?(?:\[:\w+:\]|[^\]])*\]))\1|[^/\\\n[])*\//y;
/** After these keywords, `/` starts a regular expression. After any other name it divides. */
const TAKES_EXPRESSION = new Set(['print', 'printf', 'return', 'case']);
/** After these, a statement goes on over the line end. */
const CONTINUES_LINE = new Set([')', 'else', 'do', '&&', '||', ',']);

export const STATEMENT_BOUNDARIES = new Set(['{', '}', ';', '\n']);

/**
 * An awk program's tokens, without blanks and comments. Each string and regular expression becomes `""`.
 * Unset where one of those is never closed. A redirection to stderr is left out, since works share stderr.
 */
export function tokenize(program: string): string[] | undefined {
  const tokens: string[] = [];
  for (let index = 0; index < program.length;) {
    const previous = tokens.at(-1) ?? '\n';
    const followsValue = /^([\w")\]]|\+\+|--)/.test(previous) && !TAKES_EXPRESSION.has(previous);
    const isRegex = program[index] === '/' && !followsValue;
    const pattern = isRegex ? REGEX : TOKEN;
    pattern.lastIndex = index;
    const token = pattern.exec(program)?.[0];
    if (token === undefined || token === '"') return undefined;
    index += token.length;
    const isJoinedLineEnd = token === '\n' && CONTINUES_LINE.has(previous);
    const isBlankOrComment = /^[ \t\r#\\]/.test(token);
    if (token === '"/dev/stderr"' && previous.endsWith('>')) tokens.pop();
    else if (isRegex || token.startsWith('"')) tokens.push('""');
    else if (!isJoinedLineEnd && !isBlankOrComment) tokens.push(token);
  }
  return tokens;
}
