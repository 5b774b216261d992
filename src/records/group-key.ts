import type { Dialect, Field } from '../model/format.js';
import { MAY_OPEN, QUOTE, isBare, transitionsOf } from './quoting.js';
import { CR, LF } from './scanner.js';

const SPACE = 0x20;

/**
 * Follows one field's value from record to record, and says whether a record's differs from the last value
 * seen. A record with no such field, such as an empty line, belongs to the group before it. `isWhole` is
 * false where only the record's start is shown.
 */
export type KeyTracker = (bytes: Buffer, from: number, to: number, isWhole: boolean) => boolean;

export function trackerOf(field: Field): KeyTracker {
  if (field.kind === 'member') return memberTracker(field.name);
  return field.kind === 'word' ? wordTracker(field.index) : columnTracker(field.index, field.dialect);
}

/** The value of a member of the JSON object that a record holds, with any comma or bracket after it. */
export function objectIn(record: string): Record<string, unknown> | undefined {
  try {
    const value: unknown = JSON.parse(record.slice(record.indexOf('{'), record.lastIndexOf('}') + 1));
    return value as Record<string, unknown>;
  } catch {
    return undefined;
  }
}

/** Compares spans of bytes with the last one. */
class LastValue {
  #value: Buffer | undefined;

  /** Forgets the value, so that the next is not known to differ from it. */
  forget(): false {
    this.#value = undefined;
    return false;
  }

  replace(bytes: Buffer, from: number, to: number): boolean {
    const last = this.#value;
    if (last?.length === to - from) {
      let same = 0;
      while (same < last.length && last[same] === bytes[from + same]) same++;
      if (same === last.length) return false;
    }
    this.#value = Buffer.from(bytes.subarray(from, to));
    return last !== undefined;
  }
}

function columnTracker(column: number, dialect: Dialect): KeyTracker {
  const transitions = transitionsOf(dialect);
  const last = new LastValue();
  return (bytes, from, to, isWhole) => {
    if (bytes[from] === LF || bytes[from] === CR) return false;
    let start = from;
    let end = fieldEnd(transitions, bytes, start, to);
    for (let field = 0; field < column; field++) {
      if (end === to) return isWhole ? false : last.forget();
      if (bytes[end] === LF || bytes[end] === CR) return false;
      start = end + 1;
      end = fieldEnd(transitions, bytes, start, to);
    }
    if (end === to && !isWhole) return last.forget();
    // `a`, ` a` and `"a"` are one value.
    while (start < end && (bytes[start] === SPACE || bytes[start] === QUOTE)) start++;
    while (end > start && (bytes[end - 1] === SPACE || bytes[end - 1] === QUOTE)) end--;
    return last.replace(bytes, start, end);
  };
}

function fieldEnd(transitions: Uint8Array, bytes: Buffer, from: number, to: number): number {
  let state = MAY_OPEN;
  for (let index = from; index < to; index++) {
    const next = transitions[(state << 8) | bytes[index]!]!;
    if (next === MAY_OPEN && isBare(state)) return index;
    state = next;
  }
  return to;
}

/** The words of a record's first line, as awk counts them. */
function wordTracker(index: number): KeyTracker {
  const last = new LastValue();
  return (bytes, from, to, isWhole) => {
    let start = from;
    let end = from;
    for (let word = 0; word <= index; word++) {
      start = end;
      while (start < to && bytes[start]! <= SPACE && bytes[start] !== LF) start++;
      end = start;
      while (end < to && bytes[end]! > SPACE) end++;
      if (end === to && !isWhole) return last.forget();
      if (end === start) return false;
    }
    return last.replace(bytes, start, end);
  };
}

function memberTracker(name: string): KeyTracker {
  let value: string | undefined;
  return (bytes, from, to, isWhole) => {
    const last = value;
    const object = isWhole ? objectIn(bytes.toString('utf8', from, to)) : undefined;
    if (!isWhole) value = undefined;
    if (!object) return false;
    value = JSON.stringify(object[name] ?? null);
    return last !== undefined && last !== value;
  };
}
