// The text of a JSON number, as an exact value.

/** No Parquet type that readers commonly take holds more digits. */
export const DECIMAL_DIGITS_MAX = 38;
/** A module's decimals end in this, by which its host tells them from floating-point numbers. */
export const DECIMAL_MARK = 'E0';
const PARTS = /^(-?)(\d+)(?:\.(\d+))?(?:[eE]([+-]?\d+))?$/;
const EXPONENT_MAX = 400;
/** A double keeps any number of so many digits. */
const SAFE_DIGITS = 15;

/** The value is `unscaled` over ten to the power of `scale`, which is never negative. */
export interface Decimal {
  readonly unscaled: bigint;
  readonly scale: number;
}

/** Unset for NaN, for the infinities, and for an absurd exponent. */
export function decimalOf(text: string): Decimal | undefined {
  const [, sign, whole, fraction = '', exponent = '0'] = PARTS.exec(text) ?? [];
  if (whole === undefined || Math.abs(Number(exponent)) > EXPONENT_MAX) return undefined;
  const unscaled = BigInt(`${sign}${whole}${fraction}`);
  const scale = fraction.length - Number(exponent);
  return scale >= 0 ? { unscaled, scale } : { unscaled: unscaled * 10n ** BigInt(-scale), scale: 0 };
}

/** The number times ten to the power of `scale`. Unset unless that is whole. */
export function scaledTo(scale: number, text: string): bigint | undefined {
  if (scale === 0 && isInteger(text)) return BigInt(text);
  const decimal = decimalOf(text);
  if (!decimal) return undefined;
  if (decimal.scale <= scale) return decimal.unscaled * 10n ** BigInt(scale - decimal.scale);
  const divisor = 10n ** BigInt(decimal.scale - scale);
  return decimal.unscaled % divisor === 0n ? decimal.unscaled / divisor : undefined;
}

export function isInteger(text: string): boolean {
  return /^-?\d+$/.test(text);
}

export function printDecimal({ unscaled, scale }: Decimal): string {
  if (scale === 0) return String(unscaled);
  const digits = String(unscaled < 0n ? -unscaled : unscaled).padStart(scale + 1, '0');
  return `${unscaled < 0n ? '-' : ''}${digits.slice(0, -scale)}.${digits.slice(-scale)}`;
}

/** A whole value keeps its point, so that it is read as a floating-point number again. */
export function printDouble(value: number): string {
  if (Object.is(value, -0)) return '-0.0';
  const text = String(value);
  return Number.isInteger(value) && !text.includes('e') ? `${text}.0` : text;
}

/** Whether the nearest double, printed to as many digits, is this number again. */
export function fitsDouble(text: string): boolean {
  if (text.length <= SAFE_DIGITS && !/[eE]/.test(text)) return true;
  const value = Number(text);
  if (String(value) === text) return true;
  const digits = digitsOf(text);
  if (!Number.isFinite(value) || digits.length > 100) return false;
  if (digits === digitsOf(value.toExponential())) return true;
  return digits !== '' && digits === digitsOf(value.toExponential(digits.length - 1));
}

function digitsOf(text: string): string {
  return text.replace(/[eE].*|\D/g, '').replace(/^0+|0+$/g, '');
}
