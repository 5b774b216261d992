// When an answer that was merged from parts counts as the answer for the whole.
import { isReordered } from './comparison.js';
import { isSortedByAColumn } from './line-order.js';
import { linesOf } from './lines.js';

/** With the spaces that pad it. A match starts only at the first of them, which keeps the search linear. */
const NUMBER = /(?<! ) *(-?\d+(?:\.\d+)?(?:e[-+]?\d+)?)/i;
/** The error of adding floating-point numbers in another order, as a share of their sum. */
const FLOAT_ERROR = 1e-9;
/** Each of two parts and the whole is rounded by up to half of its last digit. */
const ROUNDING_IN_LAST_DIGITS = 1.5;
/** A number with so few digits that rounding could explain more than this share of it must be exact. */
const ROUNDING_SHARE_MAX = 0.01;

/** Whether two outputs differ in nothing but the padding of their numbers and the rounding of fractions. */
export function isSameAnswer(one: Buffer, other: Buffer): boolean {
  if (one.equals(other)) return true;
  const ones = one.toString('latin1').split(NUMBER);
  const others = other.toString('latin1').split(NUMBER);
  // Texts are at the even indexes, and numbers at the odd ones.
  const isSame = (part: string, index: number): boolean =>
    part === others[index] || (index % 2 === 1 && isSameNumber(part, others[index] ?? ''));
  return ones.length === others.length && ones.every(isSame);
}

/** A hash table's order means nothing, and nor does that of ties. A sorted answer must stay sorted. */
export function isSameButForOrder(merged: Buffer, whole: Buffer): boolean {
  if (!isReordered(merged, whole)) return false;
  return !isSortedByAColumn(linesOf(whole)) || isSortedByAColumn(linesOf(merged));
}

function isSameNumber(one: string, other: string): boolean {
  if (isExact(one) && isExact(other)) return false;
  const size = Math.abs(Number(one));
  const rounding = ROUNDING_IN_LAST_DIGITS * Math.max(lastDigitOf(one), lastDigitOf(other));
  const allowed = Math.max(FLOAT_ERROR * size, Math.min(rounding, ROUNDING_SHARE_MAX * size));
  return Math.abs(Number(one) - Number(other)) <= allowed;
}

/** awk and printf's `%g` round to six digits, so a number of just that many may have had a fraction. */
function isExact(number: string): boolean {
  return /^-?\d+$/.test(number) && !/^-?\d{6}$/.test(number);
}

/** What a 1 in a number's last digit is worth. */
function lastDigitOf(number: string): number {
  const [mantissa = '', exponent = '0'] = number.toLowerCase().split('e');
  const [, fraction = ''] = mantissa.split('.');
  return 10 ** (Number(exponent) - fraction.length);
}
