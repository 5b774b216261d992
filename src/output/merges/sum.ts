import { GangsawError } from '../../model/errors.js';
import { MiB } from '../../model/limits.js';
import { excerpt } from '../../model/text.js';
import type { Spool } from '../spool.js';
import type { Merge } from './merge.js';

const OUTPUT_BYTES_MAX = 16 * MiB;
/** A number that stands by itself, with the spaces that pad it. */
const NUMBER = /( *(?<![\w.+-])[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d{1,3})?(?![\w.-]))/i;

/** `digits` divided by ten to the power of `places`: sums of decimals are exact. */
interface Decimal {
  digits: bigint;
  places: number;
}

/** Adds up numbers, column by column. Everything around them must be the same in every output, and is kept. */
export class SumMerge implements Merge {
  /** The first output, split: text at even places, padded numbers at odd ones. */
  #pattern: string[] | undefined;
  readonly #sums: Decimal[] = [];
  #forHeader: string[] | undefined;

  learnHeader(printed: Buffer): void {
    this.#forHeader = printed.toString('latin1').split(NUMBER);
  }

  add(output: Spool, from: number, isFirstWork: boolean): void {
    if (output.size > OUTPUT_BYTES_MAX)
      throw new GangsawError('cannot sum an output of over 16 MiB; give --merge a command instead');
    const parts = output.read(from).toString('latin1').split(NUMBER);
    // awk prints an empty line for a sum of nothing.
    if (parts.length === 1 && parts[0]!.trim() === '') {
      this.#pattern ??= parts;
      return;
    }
    this.#addParts(parts, 1n);
    if (!isFirstWork && this.#forHeader && this.#forHeader.length > 1) this.#addParts(this.#forHeader, -1n);
  }

  finish(into: Spool): void {
    const startsLine = (index: number): boolean =>
      (index === 1 && this.#pattern![0] === '') || this.#pattern![index - 1]!.endsWith('\n');
    const text = (this.#pattern ?? []).map((part, index) =>
      index % 2 === 0 ? part : padLike(part, format(this.#sums[index >> 1]!), startsLine(index)),
    );
    into.append(Buffer.from(text.join(''), 'latin1'));
  }

  #addParts(parts: string[], sign: bigint): void {
    if (this.#sums.length === 0) this.#pattern = parts;
    const pattern = this.#pattern!;
    if (
      parts.length === 1 ||
      parts.length !== pattern.length ||
      parts.some((part, index) => index % 2 === 0 && part !== pattern[index])
    ) {
      const shown = [pattern, parts].map((one) => excerpt(Buffer.from(one.join(''), 'latin1').toString()));
      throw new GangsawError(
        `cannot sum ${parts.length === 1 ? `${shown[1]}: it holds no number` : `${shown.join(' and ')}: they differ in more than their numbers`}`,
      );
    }
    for (let index = 1; index < parts.length; index += 2) {
      const [sum, term] = [this.#sums[index >> 1] ?? { digits: 0n, places: 0 }, parse(parts[index]!)];
      const places = Math.max(sum.places, term.places);
      const scaled = (decimal: Decimal): bigint => decimal.digits * 10n ** BigInt(places - decimal.places);
      this.#sums[index >> 1] = { digits: scaled(sum) + sign * scaled(term), places };
    }
  }
}

function parse(text: string): Decimal {
  const [mantissa = '', exponent = '0'] = text.trim().toLowerCase().split('e');
  const [whole = '', fraction = ''] = mantissa.split('.');
  return { digits: BigInt(whole + fraction), places: fraction.length - Number(exponent) };
}

function format({ digits, places }: Decimal): string {
  const text = (digits < 0n ? -digits : digits).toString().padStart(places + 1, '0');
  return `${digits < 0n ? '-' : ''}${places > 0 ? `${text.slice(0, -places)}.${text.slice(-places)}` : text}`;
}

/** Keeps the width of a number that was padded, as wc pads. Within a line, its first space is a separator. */
function padLike(model: string, number: string, startsLine: boolean): string {
  const separator = !startsLine && model.startsWith(' ') ? ' ' : '';
  const padded = model.startsWith(`${separator} `);
  return (separator + number).padStart(padded ? model.length : 0);
}
