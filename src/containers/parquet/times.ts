// Parquet's dates and times, which are counts of days or of fractions of a second, as ISO 8601 text.
const DAY_MS = 86_400_000;
const DAY_SECONDS = 86_400n;
/** The calendar repeats after 400 years, by which a date beyond the range of `Date` is brought within it. */
const CYCLE = { days: 146_097, years: 400 };
const DATE = /^([+-]\d{6,}|\d{4})(-\d\d-\d\d)$/;
const TIME = /^([01]\d|2[0-3]):([0-5]\d):([0-5]\d)(?:\.(\d+))?$/;
const TIMESTAMP = /^([^T ]+)[T ]([\d:.]+)(?:(Z)|([+-])(\d\d):(\d\d))?$/;

export function printDate(days: number): string {
  const cycles = Math.floor(days / CYCLE.days);
  const text = new Date((days - cycles * CYCLE.days) * DAY_MS).toISOString();
  const year = Number(text.slice(0, 4)) + cycles * CYCLE.years;
  const sign = year < 0 ? '-' : year > 9999 ? '+' : '';
  return sign + String(Math.abs(year)).padStart(sign ? 6 : 4, '0') + text.slice(4, 10);
}

export function parseDate(text: string): number | undefined {
  const [, year, rest] = DATE.exec(text) ?? [];
  if (year === undefined) return undefined;
  const cycles = Math.floor((Number(year) - 2000) / CYCLE.years);
  const date = new Date(`${Number(year) - cycles * CYCLE.years}${rest}`);
  // `Date` takes the 31st of any month.
  const isReal = date.getUTCDate() === Number(text.slice(-2));
  return isReal ? date.getTime() / DAY_MS + cycles * CYCLE.days : undefined;
}

/** Times that count in units of so many decimal places of a second. */
export class Clock {
  readonly #places: number;
  readonly #perSecond: bigint;
  readonly #perDay: bigint;
  /** Neighbouring rows are mostly from one day. */
  #lastDay: { readonly days: number | undefined; readonly text: string } = { days: undefined, text: '' };

  constructor(places: number) {
    this.#places = places;
    this.#perSecond = 10n ** BigInt(places);
    this.#perDay = DAY_SECONDS * this.#perSecond;
  }

  /** A day has fewer nanoseconds than a double can count. */
  printTime(ticks: number): string {
    const fraction = ticks % Number(this.#perSecond);
    const seconds = (ticks - fraction) / Number(this.#perSecond);
    const clock = `${two(seconds / 3600)}:${two((seconds / 60) % 60)}:${two(seconds % 60)}`;
    if (fraction === 0) return clock;
    const digits = String(fraction).padStart(this.#places, '0');
    // Python before 3.11 reads only three places or six.
    return `${clock}.${this.#places === 9 && digits.endsWith('000') ? digits.slice(0, 6) : digits}`;
  }

  parseTime(text: string): bigint | undefined {
    const [, hours, minutes, seconds, fraction = ''] = TIME.exec(text) ?? [];
    if (hours === undefined || /[1-9]/.test(fraction.slice(this.#places))) return undefined;
    const whole = BigInt(3600 * Number(hours) + 60 * Number(minutes) + Number(seconds));
    return whole * this.#perSecond + BigInt(fraction.slice(0, this.#places).padEnd(this.#places, '0'));
  }

  printTimestamp(ticks: bigint, isUtc: boolean): string {
    const rest = Number(ticks % this.#perDay);
    const days = Number(ticks / this.#perDay) - (rest < 0 ? 1 : 0);
    if (days !== this.#lastDay.days) this.#lastDay = { days, text: printDate(days) };
    const time = this.printTime(rest < 0 ? rest + Number(this.#perDay) : rest);
    return `${this.#lastDay.text}T${time}${isUtc ? 'Z' : ''}`;
  }

  /** A time in UTC needs its zone, and a local one must have none. */
  parseTimestamp(text: string, isUtc: boolean): bigint | undefined {
    const [, date = '', time = '', zulu, sign, hours = 0, minutes = 0] = TIMESTAMP.exec(text) ?? [];
    if (date !== this.#lastDay.text) this.#lastDay = { days: parseDate(date), text: date };
    const { days } = this.#lastDay;
    const ticks = this.parseTime(time);
    if (days === undefined || ticks === undefined || isUtc !== Boolean(zulu ?? sign)) return undefined;
    const aheadSeconds = (sign === '-' ? -60 : 60) * (60 * Number(hours) + Number(minutes));
    return BigInt(days) * this.#perDay + ticks - BigInt(aheadSeconds) * this.#perSecond;
  }
}

function two(number: number): string {
  return number < 10 ? `0${Math.floor(number)}` : String(Math.floor(number));
}
