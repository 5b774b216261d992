// The files that a command writes by itself. A work's are held, and the job puts them in place.

export interface HeldFile {
  /** From the working directory, where the command has named it so. */
  readonly name: string;
  /**
   * A file that is `replaced` is a new one, as after a rename. One that is `written` keeps its links and its
   * owner. A new directory is a `parent` if it holds anything.
   */
  readonly kind: 'written' | 'replaced' | 'appended' | 'directory' | 'parent' | 'removed';
  /** Of an appended file, only what was added. */
  readonly size: number;
  /** For a new file; and for an old one too, where the command has set it. */
  readonly mode: number;
  readonly hasOwnMode?: boolean;
  /** Set where the command has set it. */
  readonly mtimeMs?: number;
  /** For an appended file: the work has found it empty, or has made it. */
  readonly wasEmpty?: boolean;
}

/** How the works' copies of one file make the serial run's. Text has a character for each byte. */
export type FileRule =
  /** In order, with the header and the trailer once. */
  | { readonly kind: 'joined'; readonly headerLines: number; readonly trailer?: string }
  /** Every work that writes it writes the same, and with a digest, what the trial's runs wrote. */
  | { readonly kind: 'same'; readonly digest?: string }
  /** In order, and unchecked, as stderr is. Every run writes the `onceLines` once, `withoutClock`. */
  | { readonly kind: 'log'; readonly onceLines?: readonly string[] };

/** Files that are named after their records, so that a trial sees only some of them. */
export interface FileFamily {
  readonly prefix: string;
  readonly suffix: string;
  /** Set where the sample has met few keys, each of them often. Any other name is then no key's. */
  readonly members?: readonly string[];
  /** Every name has a digit between the prefix and the suffix. */
  readonly isNumbered?: boolean;
  readonly rule: FileRule;
}

/** What a trial has found of a command's files. */
export interface FileRules {
  readonly named: readonly (readonly [name: string, rule: FileRule])[];
  readonly families: readonly FileFamily[];
  /** Those that every run writes, whatever its records. */
  readonly usual: readonly string[];
  /** What it removes, besides files that it may write. */
  readonly removed: readonly string[];
  /** For a job of one work, which has nothing to join: every file is taken as it is. */
  readonly takesAny?: boolean;
}

export const NO_FILES: FileRules = { named: [], families: [], usual: [], removed: [] };
export const ANY_FILES: FileRules = { ...NO_FILES, takesAny: true };

/** A log's line, less any date and time of day. */
export function withoutClock(line: string): string {
  return line.replace(/\d{4}-\d\d-\d\d|\d\d:\d\d:\d\d([.,]\d+)?/g, '');
}

export function hasFiles({ named, families, removed }: FileRules): boolean {
  return named.length + families.length + removed.length > 0;
}

export function ruleFor(rules: FileRules, name: string): FileRule | undefined {
  if (rules.takesAny) return { kind: 'log' };
  return familyFor(rules, name)?.rule ?? rules.named.find(([known]) => known === name)?.[1];
}

/** Unset for a file that has a rule of its own, or none. */
export function familyFor({ named, families }: FileRules, name: string): FileFamily | undefined {
  return named.some(([known]) => known === name) ? undefined : families.find((family) => isIn(family, name));
}

export function isIn({ prefix, suffix, members, isNumbered }: FileFamily, name: string): boolean {
  if (members) return members.includes(name);
  if (isNumbered && !/\d/.test(name.slice(prefix.length, name.length - suffix.length))) return false;
  // An empty prefix stands for the working directory, and not for every path.
  const isOutside = prefix === '' && /^(\/|\.\.\/)/.test(name);
  return name.startsWith(prefix) && name.endsWith(suffix) && !isOutside;
}

/** Whether the rules say what is to be done with this file. */
export function isProvidedFor(rules: FileRules, { name, kind }: Pick<HeldFile, 'name' | 'kind'>): boolean {
  if (kind === 'parent') return hasFiles(rules) || rules.takesAny === true;
  return ruleFor(rules, name) !== undefined || (kind === 'removed' && rules.removed.includes(name));
}

/** For a `same` rule. */
export function digestOf(bytes: Buffer): string {
  return newDigest().update(bytes).digest('hex');
}

export function newDigest(): import('node:crypto').Hash {
  // Loading node:crypto takes milliseconds, and most commands write no file.
  return process.getBuiltinModule('node:crypto').createHash('sha1');
}
