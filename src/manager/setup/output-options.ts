import type { JobOptions } from '../options.js';

/**
 * How an option bears on the output. One with a `flag` is kept in the journal under that name.
 * `command` is for those that the spec's identity covers.
 */
type Effect<Value> = 'none' | 'command' | { readonly flag: string; readonly text?: (value: Value) => string };

/** A new job option does not compile until it is here. */
const EFFECTS: { readonly [Name in keyof Required<JobOptions>]: Effect<Required<JobOptions>[Name]> } = {
  format: { flag: '--format' },
  as: { flag: '--as' },
  delimiter: { flag: '--delimiter', text: (bytes) => JSON.stringify(Buffer.from(bytes).toString('latin1')) },
  linesPerRecord: { flag: '--lines-per-record' },
  separator: { flag: '--separator' },
  escape: { flag: '--escape' },
  recordStart: { flag: '--record-start' },
  groupBy: { flag: '--group-by' },
  paired: { flag: '--paired', text: () => 'given' },
  header: { flag: '--header' },
  merge: { flag: '--merge' },
  asOne: { flag: '--as-one', text: () => 'given' },
  lineNumbers: { flag: '--line-numbers', text: () => 'given' },
  outputHeader: { flag: '--output-header' },
  okExit: { flag: '--ok-exit', text: (codes) => [...new Set(codes)].sort((a, b) => a - b).join() },
  command: 'command',
  script: 'command',
  persistent: 'command',
  each: 'command',
  module: 'command',
  batch: { flag: '--batch' },
  rangeSize: 'none',
  split: 'none',
  retries: 'none',
  retryDelay: 'none',
  rate: 'none',
  timeout: 'none',
  local: 'none',
  cache: 'none',
  cacheSize: 'none',
};

const LOCALE_CATEGORIES = ['LC_COLLATE', 'LC_CTYPE', 'LC_NUMERIC', 'LC_TIME'];

/** The options that a finished output depends on, beside its command, by their flags. */
export function outputAffectingOptions(options: JobOptions): Record<string, string> {
  const entries = (Object.keys(EFFECTS) as (keyof JobOptions)[]).flatMap((name) => entryOf(name, options));
  return Object.fromEntries(entries);
}

function entryOf<Name extends keyof JobOptions>(name: Name, options: JobOptions): [string, string][] {
  const effect: Effect<Required<JobOptions>[Name]> = EFFECTS[name];
  const value = options[name] as Required<JobOptions>[Name] | undefined;
  if (typeof effect === 'string' || value === undefined || value === false) return [];
  return [[effect.flag, (effect.text ?? String)(value)]];
}

/**
 * The locale that workers inherit, which decides how they sort, match and print.
 * Equal locales give equal text.
 */
export function workersLocale(): string {
  const { env } = process;
  const names = LOCALE_CATEGORIES.map((category) =>
    (env.LC_ALL || env[category] || env.LANG || 'C').replace(/^POSIX$/, 'C').replace(/\.utf-?8/i, '.UTF-8'),
  );
  if (new Set(names).size === 1) return String(names[0]);
  return LOCALE_CATEGORIES.map((category, index) => `${category}=${names[index]}`).join(' ');
}
