import { GangsawError } from '../../model/errors.js';
import { MiB } from '../../model/limits.js';
import { excerpt } from '../../model/text.js';
import { formatCount } from '../../model/units.js';
import type { Spool, SpoolLimit, SpoolView } from '../spool.js';
import type { Merge } from './merge.js';

const SUMMED_OUTPUT_LIMIT: SpoolLimit = {
  bytes: 16 * MiB,
  refusal: 'cannot sum an output of over 16 MiB; give --merge a command instead',
};
/** Arithmetic on longer numbers costs more than their length. */
const DIGITS_MAX = 100_000;
/**
 * A number that stands by itself, with the spaces that pad it. A match starts only at the first of a run of
 * spaces, and digits can be read in only one way, which keeps the search linear.
 */
const NUMBER = /((?<! ) *(?<![\w.+-])[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d{1,3})?(?![\w.-]))/i;

/** `digits` divided by ten to the power of `places`: sums of decimals are exact. */
interface Decimal {
  digits: bigint;
  places: number;
}

const ZERO: Decimal = { digits: 0n, places: 0 };

/** An output, a character for each byte, split into text at even indexes and padded numbers at odd ones. */
type Parts = readonly string[];

/** Adds up numbers, column by column. The text around them must be the same in every output, and is kept. */
export class SumMerge implements Merge {
  readonly subtractsHeaderOutput = true;
  readonly outputLimit = SUMMED_OUTPUT_LIMIT;
  /** The first output with numbers in it, whose text and padding the result takes. */
  #template: Parts | undefined;
  readonly #sums: Decimal[] = [];
  #outputCount = 0;
  /** The output of a job's only work is its answer as it stands, so it is read only once a second comes. */
  #onlyOutput: Buffer | undefined;

  add(output: SpoolView, from: number, repeatedHeaderOutput: Buffer): void {
    if (output.size > SUMMED_OUTPUT_LIMIT.bytes) throw new GangsawError(SUMMED_OUTPUT_LIMIT.refusal);
    const bytes = output.read(from);
    this.#outputCount++;
    if (this.#outputCount === 1 && repeatedHeaderOutput.length === 0) {
      this.#onlyOutput = bytes;
      return;
    }
    if (this.#onlyOutput) this.#addOutput(this.#onlyOutput, Buffer.alloc(0));
    this.#onlyOutput = undefined;
    this.#addOutput(bytes, repeatedHeaderOutput);
  }

  finish(into: Spool): void {
    if (this.#onlyOutput) return into.append(this.#onlyOutput);
    const template = this.#template ?? [];
    const texts = template.map((part, index) => {
      if (index % 2 === 0) return part;
      const before = template[index - 1] ?? '';
      const startsLine = (index === 1 && before === '') || before.endsWith('\n');
      return padLike(part, format(this.#sums[columnOf(index)] ?? ZERO), startsLine);
    });
    into.append(Buffer.from(texts.join(''), 'latin1'));
  }

  #addOutput(bytes: Buffer, repeatedHeaderOutput: Buffer): void {
    const parts = partsOf(bytes);
    // awk prints an empty line for a sum of nothing.
    if (!hasNumbers(parts) && parts.join('').trim() === '') {
      this.#template ??= parts;
      return;
    }
    this.#addParts(parts, 1n);
    const headerParts = partsOf(repeatedHeaderOutput);
    if (hasNumbers(headerParts)) this.#addParts(headerParts, -1n);
  }

  #addParts(parts: Parts, sign: bigint): void {
    if (!hasNumbers(parts)) throw new GangsawError(`cannot sum ${quoted(parts)}: it holds no number`);
    if (this.#template === undefined || !hasNumbers(this.#template)) this.#template = parts;
    if (!haveSameText(this.#template, parts)) {
      throw new GangsawError(
        `cannot sum ${quoted(this.#template)} and ${quoted(parts)}: they differ in more than their numbers`,
      );
    }
    for (const [index, part] of parts.entries()) {
      if (index % 2 === 0) continue;
      const column = columnOf(index);
      const { digits, places } = parse(part);
      this.#sums[column] = plus(this.#sums[column] ?? ZERO, { digits: sign * digits, places });
    }
  }
}

function partsOf(output: Buffer): Parts {
  return output.toString('latin1').split(NUMBER);
}

function hasNumbers(parts: Parts): boolean {
  return parts.length > 1;
}

/** Which number, counted from 0, stands at an odd index of `Parts`. */
function columnOf(index: number): number {
  return (index - 1) / 2;
}

function haveSameText(a: Parts, b: Parts): boolean {
  return a.length === b.length && a.every((part, index) => index % 2 === 1 || part === b[index]);
}

function quoted(parts: Parts): string {
  return excerpt(Buffer.from(parts.join(''), 'latin1'));
}

function parse(text: string): Decimal {
  const [mantissa = '', exponent = '0'] = text.trim().toLowerCase().split('e');
  const [whole = '', fraction = ''] = mantissa.split('.');
  if (whole.length + fraction.length > DIGITS_MAX) {
    throw new GangsawError(
      `cannot sum a number of over ${formatCount(DIGITS_MAX)} digits; give --merge a command instead`,
    );
  }
  return { digits: BigInt(whole + fraction), places: fraction.length - Number(exponent) };
}

function plus(a: Decimal, b: Decimal): Decimal {
  const places = Math.max(a.places, b.places);
  const scaled = (decimal: Decimal): bigint => decimal.digits * 10n ** BigInt(places - decimal.places);
  return { digits: scaled(a) + scaled(b), places };
}

function format({ digits, places }: Decimal): string {
  const sign = digits < 0n ? '-' : '';
  const magnitude = digits < 0n ? -digits : digits;
  const text = magnitude.toString().padStart(places + 1, '0');
  if (places === 0) return sign + text;
  return `${sign}${text.slice(0, -places)}.${text.slice(-places)}`;
}

/** Keeps the width of a number that was padded, as wc pads. Within a line, its first space is a separator. */
function padLike(model: string, number: string, startsLine: boolean): string {
  const separator = !startsLine && model.startsWith(' ') ? ' ' : '';
  const isPadded = model.startsWith(`${separator} `);
  return (separator + number).padStart(isPadded ? model.length : 0);
}
