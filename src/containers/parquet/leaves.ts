// Each leaf type's stored values as JSON, and back. The library's own conversions round decimals and times.
import { isUtf8 } from 'node:buffer';
import { parseFloat16 } from 'hyparquet/src/convert.js';
import type { LeafType } from '../../model/table.js';
import { JsonNumber, fromBytes, type Json } from './json.js';
import { fitsDouble, printDecimal, printDouble, scaledTo } from './numbers.js';
import { Clock, parseDate, printDate } from './times.js';

const PLACES = { MILLIS: 3, MICROS: 6, NANOS: 9 };
/** Spark's timestamp is a Julian day, above 64 bits of nanoseconds. */
const INT96 = { dayShift: 64n, epochDay: 2_440_588n, dayNanoseconds: 86_400n * 10n ** 9n };
const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/;

/** A value as a page stores it. The library also takes a string for text. */
export type Stored = boolean | number | bigint | Uint8Array | string;

export interface LeafCodec {
  /** The value as JSON text, with a character for each byte. */
  print(value: never): string;
  /** Unset where the type cannot hold this value exactly. */
  parse(value: Json): Stored | undefined;
  /** Set where the stored values' order is not the values' own, which statistics would get wrong. */
  readonly hasOwnOrder?: boolean;
}

/** What a leaf means, by its newer annotation or else by its older one. */
export function meaningOf({ logical_type: logical, converted_type: converted, type }: LeafType): string {
  if (type === 'INT96') return 'TIMESTAMP';
  return (logical?.type ?? converted ?? '').replace(/_(MILLIS|MICROS)$/, '').replace('UTF8', 'STRING');
}

export function isText(leaf: LeafType): boolean {
  return ['STRING', 'ENUM', 'JSON'].includes(meaningOf(leaf));
}

/** `decimalMark` is put after each decimal that is printed. */
export function codecOf(leaf: LeafType, decimalMark: string = ''): LeafCodec {
  const meaning = meaningOf(leaf);
  if (meaning === 'NULL') return { print: () => 'null', parse: () => undefined };
  if (meaning === 'DECIMAL') return decimalCodec(leaf, decimalMark);
  if (meaning === 'DATE') return textCodec(printDate, (text) => storedInteger(leaf, parseDate(text)));
  if (meaning === 'TIME' || meaning === 'TIMESTAMP') return timeCodec(leaf, meaning);
  if (meaning === 'FLOAT16')
    return { print: (bytes: Uint8Array) => printDouble(parseFloat16(bytes)!), parse: () => undefined };
  if (meaning === 'UUID') return UUID_CODEC;
  if (isText(leaf)) return STRING_CODEC;
  if (leaf.type === 'BOOLEAN')
    return { print: String, parse: (value) => (typeof value === 'boolean' ? value : undefined) };
  if (leaf.type === 'FLOAT' || leaf.type === 'DOUBLE') return floatCodec(leaf.type);
  return leaf.type === 'INT32' || leaf.type === 'INT64' ? integerCodec(leaf) : binaryCodec(leaf);
}

const STRING_CODEC: LeafCodec = {
  print: (bytes: Uint8Array) => JSON.stringify(bufferOf(bytes).toString('latin1')),
  parse(value) {
    if (typeof value !== 'string') return undefined;
    if (!/[\x80-\xff]/.test(value)) return value;
    return isUtf8(Buffer.from(value, 'latin1')) ? fromBytes(value) : undefined;
  },
};

const UUID_CODEC = textCodec(
  (bytes: Uint8Array) =>
    bufferOf(bytes)
      .toString('hex')
      .replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-'),
  (text) => (UUID.test(text) ? Buffer.from(text.replaceAll('-', ''), 'hex') : undefined),
);

/** Binary values are objects of this one key, since any hex digest is valid base64 too. */
const BINARY_KEY = '$base64';

/** Unset for a value that does not stand for bytes. */
export function binaryIn(value: Json): Buffer | undefined {
  const text = value instanceof Map && value.size === 1 ? value.get(BINARY_KEY) : undefined;
  const bytes = typeof text === 'string' ? Buffer.from(text, 'base64') : undefined;
  return bytes?.toString('base64') === text ? bytes : undefined;
}

function binaryCodec({ type, type_length: length }: LeafType): LeafCodec {
  return {
    print: (bytes: Uint8Array) => `{"${BINARY_KEY}":"${bufferOf(bytes).toString('base64')}"}`,
    parse(value) {
      const bytes = binaryIn(value);
      return type === 'BYTE_ARRAY' || bytes?.length === length ? bytes : undefined;
    },
  };
}

/** For values that are JSON strings which need no escapes. */
function textCodec(print: (value: never) => string, parse: (text: string) => Stored | undefined): LeafCodec {
  return {
    print: (value) => `"${print(value)}"`,
    parse: (value) => (typeof value === 'string' ? parse(value) : undefined),
  };
}

function numberCodec(print: LeafCodec['print'], parse: (text: string) => Stored | undefined): LeafCodec {
  return { print, parse: (value) => (value instanceof JsonNumber ? parse(value.text) : undefined) };
}

function floatCodec(type: 'FLOAT' | 'DOUBLE'): LeafCodec {
  return numberCodec(printDouble, (text) => {
    const value = Number(text);
    return fitsDouble(text) && (type === 'DOUBLE' || Object.is(Math.fround(value), value))
      ? value
      : undefined;
  });
}

export function widthOf({
  type,
  logical_type: logical,
  converted_type: converted,
}: LeafType): [number, boolean] {
  if (logical?.type === 'INTEGER') return [logical.bitWidth, logical.isSigned];
  const [, unsigned, bits = type === 'INT32' ? 32 : 64] = /^(U?)INT_(\d+)$/.exec(converted ?? '') ?? [];
  return [Number(bits), !unsigned];
}

function integerCodec(leaf: LeafType): LeafCodec {
  const [bits, isSigned] = widthOf(leaf);
  const storedBits = leaf.type === 'INT32' ? 32 : 64;
  const print = isSigned
    ? String
    : (value: number | bigint): string => String(BigInt.asUintN(bits, BigInt(value)));
  const codec = numberCodec(print, (text) => {
    const value = scaledTo(0, text);
    if (
      value === undefined ||
      (isSigned ? BigInt.asIntN(bits, value) : BigInt.asUintN(bits, value)) !== value
    )
      return undefined;
    return storedInteger(leaf, BigInt.asIntN(storedBits, value));
  });
  return { ...codec, hasOwnOrder: !isSigned };
}

export function digitsOf({ logical_type: logical, precision = 0, scale = 0 }: LeafType): [number, number] {
  return logical?.type === 'DECIMAL' ? [logical.precision, logical.scale] : [precision, scale];
}

/** A decimal is an integer, or the bytes of one in two's complement, with the highest first. */
function decimalCodec(leaf: LeafType, mark: string): LeafCodec {
  const [precision, scale] = digitsOf(leaf);
  const limit = 10n ** BigInt(precision);
  const length = leaf.type === 'FIXED_LEN_BYTE_ARRAY' ? leaf.type_length! : Math.ceil((precision + 1) / 2);
  function print(value: number | bigint | Uint8Array): string {
    const isBytes = value instanceof Uint8Array;
    const unscaled = isBytes
      ? BigInt.asIntN(8 * value.length, BigInt(`0x0${bufferOf(value).toString('hex')}`))
      : BigInt(value);
    return printDecimal({ unscaled, scale }) + mark;
  }
  const codec = numberCodec(print, (text) => {
    const unscaled = scaledTo(scale, text);
    if (unscaled === undefined || unscaled >= limit || -unscaled >= limit) return undefined;
    if (leaf.type === 'INT32' || leaf.type === 'INT64') return storedInteger(leaf, unscaled);
    return Buffer.from(
      BigInt.asUintN(8 * length, unscaled)
        .toString(16)
        .padStart(2 * length, '0'),
      'hex',
    );
  });
  return { ...codec, hasOwnOrder: true };
}

function timeCodec(leaf: LeafType, meaning: 'TIME' | 'TIMESTAMP'): LeafCodec {
  const { logical_type: logical, converted_type: converted, type } = leaf;
  const isSpelledOut = logical?.type === meaning;
  const unit = isSpelledOut ? logical.unit : ((converted?.split('_')[1] ?? 'NANOS') as keyof typeof PLACES);
  const isUtc = isSpelledOut ? logical.isAdjustedToUTC : type !== 'INT96';
  const clock = new Clock(PLACES[unit]);
  if (meaning === 'TIME')
    return textCodec(
      (ticks: number | bigint) => clock.printTime(Number(ticks)),
      (text) => storedInteger(leaf, clock.parseTime(text)),
    );
  return textCodec(
    (ticks: bigint) => clock.printTimestamp(type === 'INT96' ? nanosecondsOf(ticks) : ticks, isUtc),
    (text) => storedInteger(leaf, clock.parseTimestamp(text, isUtc)),
  );
}

function nanosecondsOf(int96: bigint): bigint {
  return ((int96 >> INT96.dayShift) - INT96.epochDay) * INT96.dayNanoseconds + BigInt.asIntN(64, int96);
}

function storedInteger({ type }: LeafType, given: number | bigint | undefined): Stored | undefined {
  if (given === undefined) return undefined;
  const value = BigInt(given);
  if (BigInt.asIntN(type === 'INT32' ? 32 : 64, value) !== value) return undefined;
  return type === 'INT32' ? Number(value) : value;
}

function bufferOf(bytes: Uint8Array): Buffer {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
}
