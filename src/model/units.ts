import { usageError } from './errors.js';

const SIZE_PREFIXES = ['', 'k', 'm', 'g', 't'];
const SIZE_UNITS = ['B', 'KiB', 'MiB', 'GiB', 'TiB'];
const DURATION_UNITS_MS: Record<string, number> = {
  ms: 1,
  '': 1000,
  s: 1000,
  m: 60_000,
  min: 60_000,
  h: 3_600_000,
  d: 86_400_000,
};

/** `1`, `64k`, `8M`, `1.5GiB`: powers of 1024, in any letter case. */
export function parseSize(text: string): number {
  const match = /^(\d+(?:\.\d+)?) ?(?:([kmgt])i?)?b?$/.exec(text.trim().toLowerCase());
  const [, number, prefix = ''] = match ?? [];
  const bytes = Math.floor(Number(number) * 1024 ** SIZE_PREFIXES.indexOf(prefix));
  if (!(bytes >= 1)) throw usageError(`'${text}' is not a size; write it like 1, 64k, 8M or 1G`);
  return bytes;
}

/** `500ms`, `30s`, `2m`, `1h`; a bare number is seconds. Gives milliseconds. */
export function parseDuration(text: string): number {
  const [, number, unit = ''] = /^(\d+|\d*\.\d+) ?([a-z]*)$/.exec(text.trim().toLowerCase()) ?? [];
  const ms = Number(number) * (DURATION_UNITS_MS[unit] ?? NaN);
  if (!(ms > 0)) throw usageError(`'${text}' is not a duration; write it like 500ms, 30s or 2m`);
  return ms;
}

/** At most so many records in any period of this length. */
export interface Rate {
  readonly records: number;
  readonly perMs: number;
}

const RATE_PERIODS = [
  { names: /^(s|secs?|seconds?)$/, ms: 1000 },
  { names: /^(m|mins?|minutes?)$/, ms: 60_000 },
  { names: /^(h|hrs?|hours?)$/, ms: 3_600_000 },
  { names: /^(d|days?)$/, ms: 86_400_000 },
];

/** `40/s`, `500/m`, `0.5/s`, `10,000/h`. A bare number is for a second. */
export function parseRate(text: string): Rate {
  const pattern = /^(\d{1,3}(?:,\d{3})+|\d+|\d*\.\d+) *(?:\/ *([a-z]+))?$/;
  const [, number = '', unit = 's'] = pattern.exec(text.trim().toLowerCase()) ?? [];
  const count = Number(number.replaceAll(',', ''));
  const period = RATE_PERIODS.find(({ names }) => names.test(unit));
  if (!period || !(count > 0))
    throw usageError(`'${text}' is not a rate; write it like 40/s, 500/m or 1000/h`);
  const records = Math.max(1, Math.floor(count));
  return { records, perMs: (period.ms * records) / count };
}

/** As `parseDuration`, but it may be 0. */
export function parseDelay(text: string): number {
  return /^0+ ?(ms|s)?$/i.test(text.trim()) ? 0 : parseDuration(text);
}

export function formatCount(count: number): string {
  // toLocaleString would load ICU's data, which takes longer than a small job.
  return String(count).replace(/\B(?=(\d{3})+$)/g, ',');
}

export function plural(count: number, one: string, many: string = `${one}s`): string {
  return `${formatCount(count)} ${count === 1 ? one : many}`;
}

export function formatLines(first: number, last: number): string {
  return first === last ? `line ${formatCount(first)}` : `lines ${formatCount(first)}-${formatCount(last)}`;
}

export function formatSize(bytes: number): string {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  const number = bytes / 1024 ** power;
  const decimals = power > 0 && number < 100 ? 1 : 0;
  return `${number.toFixed(decimals)} ${SIZE_UNITS[power]}`;
}

export function formatDuration(ms: number): string {
  if (ms < 999.5) return `${Math.round(ms)}ms`;
  if (ms < 59_950) return `${Number((ms / 1000).toFixed(1))}s`;
  const seconds = Math.round(ms / 1000);
  const minutes = Math.floor(seconds / 60);
  const pad = (number: number): string => String(number).padStart(2, '0');
  return minutes < 60
    ? `${minutes}m${pad(seconds % 60)}s`
    : `${Math.floor(minutes / 60)}h${pad(minutes % 60)}m`;
}
