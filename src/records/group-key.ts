import type { Dialect, Field } from '../model/format.js';
import { MAY_OPEN, QUOTE, isBare, transitionsOf } from './quoting.js';
import { CR, LF } from './scanner.js';

const SPACE = 0x20;

/** Follows one field's value from record to record. */
export interface KeyTracker {
  /**
   * Whether the record's value differs from the last value seen. A record with no such field, such as an
   * empty line, belongs to the group before it. `isWhole` is false where only the record's start is shown.
   */
  changes(bytes: Buffer, from: number, to: number, isWhole: boolean): boolean;
}

export function trackerOf(field: Field): KeyTracker {
  if (field.kind === 'member') return new MemberTracker(field.name);
  return field.kind === 'word' ? new WordTracker(field.index) : new ColumnTracker(field.index, field.dialect);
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

class ColumnTracker implements KeyTracker {
  readonly #index: number;
  readonly #transitions: Uint8Array;
  readonly #last = new LastValue();

  constructor(index: number, dialect: Dialect) {
    this.#index = index;
    this.#transitions = transitionsOf(dialect);
  }

  changes(bytes: Buffer, from: number, to: number, isWhole: boolean): boolean {
    if (bytes[from] === LF || bytes[from] === CR) return false;
    let start = from;
    let end = this.#fieldEnd(bytes, start, to);
    for (let field = 0; field < this.#index; field++) {
      if (end === to) return isWhole ? false : this.#last.forget();
      if (bytes[end] === LF || bytes[end] === CR) return false;
      start = end + 1;
      end = this.#fieldEnd(bytes, start, to);
    }
    if (end === to && !isWhole) return this.#last.forget();
    // `a`, ` a` and `"a"` are one value.
    while (start < end && (bytes[start] === SPACE || bytes[start] === QUOTE)) start++;
    while (end > start && (bytes[end - 1] === SPACE || bytes[end - 1] === QUOTE)) end--;
    return this.#last.replace(bytes, start, end);
  }

  #fieldEnd(bytes: Buffer, from: number, to: number): number {
    const transitions = this.#transitions;
    let state = MAY_OPEN;
    for (let index = from; index < to; index++) {
      const next = transitions[(state << 8) | bytes[index]!]!;
      if (next === MAY_OPEN && isBare(state)) return index;
      state = next;
    }
    return to;
  }
}

/** The words of a record's first line, as awk counts them. */
class WordTracker implements KeyTracker {
  readonly #index: number;
  readonly #last = new LastValue();

  constructor(index: number) {
    this.#index = index;
  }

  changes(bytes: Buffer, from: number, to: number, isWhole: boolean): boolean {
    let start = from;
    let end = from;
    for (let word = 0; word <= this.#index; word++) {
      start = end;
      while (start < to && bytes[start]! <= SPACE && bytes[start] !== LF) start++;
      end = start;
      while (end < to && bytes[end]! > SPACE) end++;
      if (end === to && !isWhole) return this.#last.forget();
      if (end === start) return false;
    }
    return this.#last.replace(bytes, start, end);
  }
}

class MemberTracker implements KeyTracker {
  readonly #name: string;
  #last: string | undefined;

  constructor(name: string) {
    this.#name = name;
  }

  changes(bytes: Buffer, from: number, to: number, isWhole: boolean): boolean {
    const last = this.#last;
    const object = isWhole ? objectIn(bytes.toString('utf8', from, to)) : undefined;
    if (!isWhole) this.#last = undefined;
    if (!object) return false;
    this.#last = JSON.stringify(object[this.#name] ?? null);
    return last !== undefined && last !== this.#last;
  }
}
