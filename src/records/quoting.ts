import type { Dialect } from '../model/format.js';
import { CR, LF } from './scanner.js';

export const QUOTE = 0x22;
export const BACKSLASH = 0x5c;

// The state between two bytes is made of these bits.
export const QUOTED = 1;
/** A quote would open if it came next. */
export const MAY_OPEN = 2;
/** The next byte follows an escape character. */
export const ESCAPED = 4;
const STATE_COUNT = 8;

const tables = new Map<string, Uint8Array>();

/**
 * The state after each byte in each state, at `(state << 8) | byte`. A quote opens only at a field's start,
 * so `5" nail` is plain text. A doubled quote is read as one that closes and one that opens again.
 */
export function transitionsOf(dialect: Dialect): Uint8Array {
  const key = JSON.stringify([dialect.separators, dialect.escape, dialect.isUnquoted]);
  let table = tables.get(key);
  if (!table) {
    table = new Uint8Array(STATE_COUNT << 8);
    const fieldEnds = [...Buffer.from(dialect.separators, 'latin1'), LF, CR];
    for (let state = 0; state < STATE_COUNT; state++) {
      const row = table.subarray(state << 8, (state + 1) << 8);
      row.fill(state & QUOTED);
      if (state & ESCAPED) continue;
      if (!(state & QUOTED)) for (const byte of fieldEnds) row[byte] = MAY_OPEN;
      if (state & QUOTED) row[QUOTE] = MAY_OPEN;
      else if (state & MAY_OPEN && !dialect.isUnquoted) row[QUOTE] = QUOTED;
      if (dialect.escape !== undefined) row[dialect.escape.charCodeAt(0)] = (state & QUOTED) | ESCAPED;
    }
    tables.set(key, table);
  }
  return table;
}

/** Whether a separator or a newline that comes next ends a field. */
export function isBare(state: number): boolean {
  return (state & (QUOTED | ESCAPED)) === 0;
}
