// The Parquet type that holds all of a column's JSON values exactly.
import { GangsawError } from '../../model/errors.js';
import type { Field, LeafType, ValueType } from '../../model/table.js';
import { formatCount } from '../../model/units.js';
import { JsonNumber, fromBytes, parseJson, printJson, toBytes, type Json, type JsonObject } from './json.js';
import { binaryIn, codecOf, digitsOf, meaningOf, type LeafCodec } from './leaves.js';
import { DECIMAL_DIGITS_MAX, DECIMAL_MARK, decimalOf, fitsDouble, isInteger } from './numbers.js';

const COLUMNS_MAX = 10_000;
/** An object with more keys than this, in all its rows together, is stored as JSON text. */
const MEMBERS_MAX = 1000;
const INT64_SAFE_DIGITS = 18;
const BOOLEAN: LeafType = { type: 'BOOLEAN' };
const DOUBLE: LeafType = { type: 'DOUBLE' };
const BINARY: LeafType = { type: 'BYTE_ARRAY' };
const STRING: LeafType = { type: 'BYTE_ARRAY', converted_type: 'UTF8', logical_type: { type: 'STRING' } };
const JSON_TEXT: LeafType = { type: 'BYTE_ARRAY', converted_type: 'JSON', logical_type: { type: 'JSON' } };
const NULL: LeafType = { type: 'INT32', logical_type: { type: 'NULL' } };
const STRING_CODEC = codecOf(STRING);

/** A field, and how its JSON values become what the library's writer takes. */
export interface WrittenField extends Field {
  /** Its name as a JSON object's key has it. */
  readonly key: string;
  readonly store: (value: Json | undefined) => unknown;
  /** Whether statistics of its stored values would be wrong. */
  readonly hasOwnOrder: boolean;
}

type Written = Pick<WrittenField, 'type' | 'hasOwnOrder'> & { readonly store: (value: never) => unknown };
type Candidate = { readonly leaf: LeafType; readonly codec: LeafCodec };
type Kind = 'boolean' | 'string' | 'number' | 'binary' | 'array' | 'object';

/** What has been seen at one place in the rows. */
export class SeenValues {
  /** The field of that name in the input, which is kept for as long as the values fit it. */
  readonly #hint: Field | undefined;
  readonly #isRow: boolean;
  /** The spellings of a leaf's hint that all values so far have fitted. */
  #candidates: Candidate[];
  /** How many values were not null. */
  #count = 0;
  readonly #kinds = new Set<Kind>();
  #isAllUtf8 = true;
  readonly #numbers = new SeenNumbers();
  /** What lists hold, or maps. */
  #items: SeenValues | undefined;
  #keys: SeenValues | undefined;
  #itemCount = 0;
  /** Unset once there are too many. */
  #members: Map<string, SeenValues> | undefined = new Map();

  constructor(hint: Field | undefined, isRow: boolean = false) {
    this.#hint = hint;
    this.#isRow = isRow;
    const leaves = hint?.type.kind === 'leaf' ? spellingsOf(hint.type.leaf) : [];
    this.#candidates = leaves.map((leaf) => ({ leaf, codec: codecOf(leaf) }));
  }

  add(value: Json): void {
    if (value === null) return;
    this.#count++;
    const fits = ({ codec }: Candidate): boolean => codec.parse(value) !== undefined;
    if (!this.#candidates.every(fits)) this.#candidates = this.#candidates.filter(fits);
    if (value instanceof JsonNumber) {
      this.#kinds.add('number');
      this.#numbers.add(value.text);
    } else if (Array.isArray(value)) {
      this.#kinds.add('array');
      for (const item of value) this.#addItem(item);
    } else if (binaryIn(value)) {
      this.#kinds.add('binary');
    } else if (value instanceof Map) {
      this.#kinds.add('object');
      this.#addObject(value);
    } else {
      this.#kinds.add(typeof value === 'string' ? 'string' : 'boolean');
      if (typeof value === 'string') this.#isAllUtf8 &&= STRING_CODEC.parse(value) !== undefined;
    }
  }

  /** For the rows themselves. With no rows, these are the input's. */
  columns(): WrittenField[] {
    const hinted = this.#hint?.type.kind === 'struct' && this.#count === 0 ? this.#hint.type.members : [];
    for (const member of hinted) this.#memberAt(toBytes(member.name));
    return Array.from(this.#members ?? [], ([key, seen]) => ({
      ...seen.#field(fromBytes(key), this.#count),
      key,
    }));
  }

  /** `places` is how many values there could have been. */
  #field(name: string, places: number): WrittenField {
    const { type, store, hasOwnOrder } = this.#written();
    return {
      name,
      key: name,
      type,
      hasOwnOrder,
      isRequired: this.#hint?.isRequired === true && this.#count === places,
      store: (value) => (value === null || value === undefined ? null : store(value as never)),
    };
  }

  #addItem(item: Json): void {
    this.#itemCount++;
    this.#seenItems.add(item);
  }

  get #seenItems(): SeenValues {
    const type = this.#hint?.type;
    return (this.#items ??= new SeenValues(type && 'item' in type ? type.item : undefined));
  }

  get #seenKeys(): SeenValues {
    const type = this.#hint?.type;
    return (this.#keys ??= new SeenValues(type?.kind === 'map' ? type.key : undefined));
  }

  #addObject(object: JsonObject): void {
    for (const [key, value] of object) {
      if (this.#hint?.type.kind !== 'map') this.#memberAt(key)?.add(value);
      else {
        this.#seenKeys.add(this.#seenKeys.#keyOf(key));
        this.#addItem(value);
      }
    }
  }

  /** A JSON key is a string, though the map's keys may be of any type. */
  #keyOf(key: string): Json {
    const leaf = this.#hint?.type.kind === 'leaf' ? this.#hint.type.leaf : STRING;
    const mayBeBare = /^(-?\d+(\.\d+)?([eE][+-]?\d+)?|true|false|\{"\$base64":"[\w+/=]*"\})$/.test(key);
    return mayBeBare && codecOf(leaf).parse(key) === undefined ? parseJson(key) : key;
  }

  #memberAt(key: string): SeenValues | undefined {
    const members = this.#members;
    if (!members || members.has(key)) return members?.get(key);
    const type = this.#hint?.type;
    const hint = type?.kind === 'struct' ? type.members.find(({ name }) => toBytes(name) === key) : undefined;
    if (this.#isRow && members.size === COLUMNS_MAX && !hint)
      throw new GangsawError(`its rows have more than ${formatCount(COLUMNS_MAX)} different keys`);
    if (!this.#isRow && members.size >= MEMBERS_MAX && !hint) return (this.#members = undefined);
    return members.set(key, new SeenValues(hint)).get(key);
  }

  #written(): Written {
    const hinted = this.#hint?.type;
    if (this.#candidates[0]) return leafOf(this.#candidates[0].leaf);
    const unseenKind = hinted && (hinted.kind === 'list' ? 'array' : 'object');
    const [kind = unseenKind, secondKind] = this.#kinds;
    if (secondKind) return AS_JSON_TEXT;
    if (kind === 'array') return this.#list();
    if (kind === 'object') return hinted?.kind === 'map' ? this.#map() : this.#struct();
    if (kind === 'number') return this.#numbers.written(hinted?.kind === 'leaf' ? hinted.leaf : undefined);
    if (kind === 'binary') return leafOf(BINARY);
    if (kind === 'string') return this.#isAllUtf8 ? leafOf(STRING) : AS_RAW_BYTES;
    return leafOf(kind ? BOOLEAN : NULL);
  }

  #list(): Written {
    const item = this.#seenItems.#field('element', this.#itemCount);
    const store = (items: Json[]): unknown => items.map(item.store);
    return { type: { kind: 'list', item }, hasOwnOrder: item.hasOwnOrder, store };
  }

  #map(): Written {
    const keys = this.#seenKeys;
    const key = keys.#field('key', this.#itemCount);
    const item = this.#seenItems.#field('value', this.#itemCount);
    const store = (object: JsonObject): unknown =>
      Array.from(object, ([name, value]) => ({
        key: key.store(keys.#keyOf(name)),
        value: item.store(value),
      }));
    return { type: { kind: 'map', key, item }, hasOwnOrder: key.hasOwnOrder || item.hasOwnOrder, store };
  }

  #struct(): Written {
    const members = this.columns();
    // Parquet has no struct without members.
    if (members.length === 0) return AS_JSON_TEXT;
    const store = (object: JsonObject): unknown =>
      Object.fromEntries(members.map((member) => [member.name, member.store(object.get(member.key))]));
    const type: ValueType = { kind: 'struct', members };
    return { type, hasOwnOrder: members.some(({ hasOwnOrder }) => hasOwnOrder), store };
  }
}

class SeenNumbers {
  #areIntegers = true;
  #areInt64 = true;
  #areDoubles = true;
  #areMarked = true;
  /** The most digits before the point, and after it. */
  #wholeDigits = 0;
  #scale = 0;

  add(text: string): void {
    const isPlain = isInteger(text);
    this.#areIntegers &&= isPlain;
    this.#areInt64 &&=
      isPlain && (text.length <= INT64_SAFE_DIGITS || BigInt.asIntN(64, BigInt(text)) === BigInt(text));
    this.#areDoubles &&= fitsDouble(text);
    this.#areMarked &&= isPlain || text.endsWith(DECIMAL_MARK);
    const [wholeDigits, scale] = placesOf(text);
    this.#wholeDigits = Math.max(this.#wholeDigits, wholeDigits);
    this.#scale = Math.max(this.#scale, scale);
  }

  written(hint: LeafType | undefined): Written {
    const wasDecimal = hint !== undefined && meaningOf(hint) === 'DECIMAL';
    const wasFloat = hint !== undefined && /FLOAT|DOUBLE/.test(`${hint.type} ${meaningOf(hint)}`);
    const scale = Math.max(this.#scale, wasDecimal ? digitsOf(hint)[1] : 0);
    const decimal = this.#wholeDigits + scale <= DECIMAL_DIGITS_MAX ? leafOf(decimalType(scale)) : undefined;
    if (decimal && (wasDecimal || (this.#areMarked && !this.#areIntegers))) return decimal;
    if (this.#areInt64 && !(wasFloat && this.#areDoubles)) return leafOf({ type: 'INT64' });
    if (this.#areDoubles && (wasFloat || !this.#areIntegers)) return leafOf(DOUBLE);
    return decimal ?? AS_JSON_TEXT;
  }
}

/** The digits before a number's point, and after it. They are Infinity for what no decimal can be. */
function placesOf(text: string): [number, number] {
  if (!/[a-zA-Z]/.test(text)) {
    const point = text.indexOf('.');
    const whole = (point < 0 ? text.length : point) - (text.startsWith('-') ? 1 : 0);
    return [whole, point < 0 ? 0 : text.length - point - 1];
  }
  const { unscaled, scale = Infinity } = decimalOf(text) ?? {};
  return [Math.max(0, String(unscaled).replace('-', '').length - scale), scale];
}

/** The library cannot write Spark's old timestamp, whose years reach further than 64 bits of nanoseconds. */
function spellingsOf(leaf: LeafType): LeafType[] {
  if (leaf.type !== 'INT96') return [leaf];
  return (['NANOS', 'MICROS'] as const).map((unit) => ({
    type: 'INT64',
    logical_type: { type: 'TIMESTAMP', unit, isAdjustedToUTC: false },
  }));
}

function decimalType(scale: number): LeafType {
  const digits = { precision: DECIMAL_DIGITS_MAX, scale };
  const logical = { type: 'DECIMAL', ...digits } as const;
  return {
    type: 'FIXED_LEN_BYTE_ARRAY',
    type_length: 16,
    converted_type: 'DECIMAL',
    logical_type: logical,
    ...digits,
  };
}

function leafOf(leaf: LeafType): Written {
  const codec = codecOf(leaf);
  return {
    type: { kind: 'leaf', leaf },
    hasOwnOrder: codec.hasOwnOrder === true,
    store: (value) => codec.parse(value),
  };
}

const AS_RAW_BYTES: Written = { ...leafOf(BINARY), store: (text: string) => Buffer.from(text, 'latin1') };

/** For values that have no one type. */
const AS_JSON_TEXT: Written = {
  ...leafOf(JSON_TEXT),
  hasOwnOrder: true,
  store: (value: Json) => Buffer.from(printJson(value), 'latin1'),
};
