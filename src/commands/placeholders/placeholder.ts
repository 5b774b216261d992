/** `{in}`, `{out}` or `{out:FILE}`, as a whole word or after the `=` in one. */
export interface Placeholder {
  /** What stands before it in the word, such as `--input=`. */
  readonly prefix: string;
  readonly role: 'in' | 'out';
  /** Set for `{out:FILE}`. */
  readonly file?: string;
}

/** A FILE cannot start with a space, which tells it from an object such as `{out: .x}`. */
const PLACEHOLDER = /^([^\s=]*=)?\{(?:(in|out)|out:([^\s{}][^{}]*))\}$/;

export function placeholderIn(word: string): Placeholder | undefined {
  const match = PLACEHOLDER.exec(word);
  if (!match) return undefined;
  const [, prefix = '', role, file] = match;
  return { prefix, role: role === 'in' ? 'in' : 'out', file };
}

/** A quick test, which spares most commands the search. */
export function mayHavePlaceholder(argv: readonly string[]): boolean {
  return argv.some((word) => /\{(in\}|out[}:])/.test(word));
}
