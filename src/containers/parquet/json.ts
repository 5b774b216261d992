/**
 * JSON that keeps all of each value, which `JSON.parse` does not: a number's digits, the order of keys, and a
 * string's bytes. All text here has a character for each byte. NaN and Infinity are numbers, as in Python.
 */
const NESTING_MAX = 100;
const NUMBER = /-?(?:\d+(?:\.\d+)?(?:[eE][+-]?\d+)?|Infinity)|NaN/y;
const ESCAPES = /(?:\\u[\dA-Fa-f]{4})+|\\./g;
const [QUOTE, BACKSLASH, SPACE] = [0x22, 0x5c, 0x20];
const WORDS = Object.entries({ true: true, false: false, null: null });

export class JsonNumber {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }
}

export type JsonObject = Map<string, Json>;
export type Json = null | boolean | string | JsonNumber | Json[] | JsonObject;

/** Throws a `SyntaxError` for what is not one JSON value. */
export function parseJson(text: string): Json {
  return new JsonParser(text).whole();
}

export function printJson(value: Json): string {
  if (value instanceof JsonNumber) return value.text;
  if (Array.isArray(value)) return `[${value.map(printJson).join()}]`;
  if (!(value instanceof Map)) return JSON.stringify(value);
  return `{${Array.from(value, ([key, member]) => `${JSON.stringify(key)}:${printJson(member)}`).join()}}`;
}

/** Real text as such bytes, and back. */
export const toBytes = (text: string): string => Buffer.from(text).toString('latin1');
export const fromBytes = (bytes: string): string => Buffer.from(bytes, 'latin1').toString();

class JsonParser {
  readonly #text: string;
  #at = 0;

  constructor(text: string) {
    this.#text = text;
  }

  whole(): Json {
    const value = this.#value(0);
    if (this.#peek() !== undefined) throw this.#mistake();
    return value;
  }

  #value(depth: number): Json {
    if (depth > NESTING_MAX) throw new SyntaxError(`it is nested more than ${NESTING_MAX} deep`);
    const first = this.#peek();
    if (first === '"') return this.#string();
    if (first === '{') return this.#object(depth + 1);
    if (first === '[') return this.#array(depth + 1);
    const start = this.#at;
    NUMBER.lastIndex = start;
    if (NUMBER.test(this.#text)) {
      this.#at = NUMBER.lastIndex;
      return new JsonNumber(this.#text.slice(start, this.#at));
    }
    for (const [word, value] of WORDS) {
      if (!this.#text.startsWith(word, start)) continue;
      this.#at += word.length;
      return value;
    }
    throw this.#mistake();
  }

  #object(depth: number): JsonObject {
    const members: JsonObject = new Map();
    this.#at++;
    while (!this.#takes('}')) {
      if (members.size > 0) this.#expect(',');
      if (this.#peek() !== '"') throw this.#mistake();
      const key = this.#string();
      this.#expect(':');
      members.set(key, this.#value(depth));
    }
    return members;
  }

  #array(depth: number): Json[] {
    const items: Json[] = [];
    this.#at++;
    while (!this.#takes(']')) {
      if (items.length > 0) this.#expect(',');
      items.push(this.#value(depth));
    }
    return items;
  }

  #string(): string {
    const text = this.#text;
    const start = this.#at + 1;
    let hasEscape = false;
    let end = start;
    for (; text.charCodeAt(end) !== QUOTE; end++) {
      if (end >= text.length) throw this.#mistake();
      if (text.charCodeAt(end) !== BACKSLASH) continue;
      hasEscape = true;
      end++;
    }
    this.#at = end + 1;
    const content = text.slice(start, end);
    return hasEscape ? content.replace(ESCAPES, unescaped) : content;
  }

  /** The next character that is not white space. */
  #peek(): string | undefined {
    while (this.#text.charCodeAt(this.#at) <= SPACE) this.#at++;
    return this.#text[this.#at];
  }

  #takes(character: string): boolean {
    if (this.#peek() !== character) return false;
    this.#at++;
    return true;
  }

  #expect(character: string): void {
    if (!this.#takes(character)) throw this.#mistake();
  }

  #mistake(): SyntaxError {
    return new SyntaxError(`it is not valid JSON at its byte ${this.#at + 1}`);
  }
}

/** Parquet's text is UTF-8, which has no bytes for half of a surrogate pair. */
function unescaped(escapes: string): string {
  const text = JSON.parse(`"${escapes}"`) as string;
  if (!text.isWellFormed()) throw new SyntaxError(`its ${escapes.slice(0, 60)} holds half of a character`);
  return toBytes(text);
}
