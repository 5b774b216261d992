import type { Footer } from './footer.js';

/** pandas stores an index of evenly spaced integers only in the footer, so its values are in no row. */
export interface RangeIndex {
  readonly name: string;
  readonly start: number;
  readonly step: number;
}

interface StoredIndex {
  readonly kind?: string;
  readonly name: string | null;
  readonly start: number;
  readonly stop: number;
  readonly step: number;
}

/** Unset too for the index that pandas would make by itself, and for one that it would ignore. */
export function rangeIndexOf({ keyValues, rows }: Footer): RangeIndex | undefined {
  const stored = storedIndexIn(keyValues.get('pandas') ?? '{}');
  if (stored?.kind !== 'range') return undefined;
  const { name, start, stop, step } = stored;
  const isDefault = name === null && start === 0 && step === 1;
  if (isDefault || Math.ceil((stop - start) / step) !== rows) return undefined;
  return { name: name ?? '__index_level_0__', start, step };
}

function storedIndexIn(note: string): StoredIndex | undefined {
  try {
    return (JSON.parse(note) as { index_columns?: StoredIndex[] }).index_columns?.[0];
  } catch {
    // pandas could not read such a note either.
    return undefined;
  }
}
