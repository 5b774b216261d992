import { LF } from './scanner.js';

const [TAB, CR, SPACE, QUOTE] = [0x09, 0x0d, 0x20, 0x22];
/** A trait that more of the records have will be in any sample. */
const RARE_SHARE_MAX = 0.05;
/** A first word's shape is that of its first few runs of like bytes, or prose would have thousands. */
const WORD_RUNS_MAX = 4;
const COLUMNS_MAX = 1000;

/** The aspects of a record that are looked at. Each column of a table is one more. */
const ASPECT = { firstWord: 0, lastByte: 1, fields: 2, firstColumn: 3 };
/** What a table's cell holds. Each kind admits the bytes of those before it. */
const CELL = { nothing: 0, integer: 1, decimal: 2, text: 3 };

/** A letter, a digit or a byte past ASCII stands for all of its kind. Any other byte stands for itself. */
const BYTE_CLASSES = tableOf((byte, character) => {
  if (byte > 0x7f) return 0x80;
  return character.replace(/[a-z]/, 'a').replace(/[A-Z]/, 'A').replace(/\d/, '0').charCodeAt(0);
});
const CELL_KINDS = tableOf((_, character) => {
  if (/["\r\n]/.test(character)) return CELL.nothing;
  if (/[\d+-]/.test(character)) return CELL.integer;
  return character === '.' ? CELL.decimal : CELL.text;
});

/** The first record that had a trait, and how many have had it. */
interface Sighting {
  readonly offset: number;
  readonly length: number;
  count: number;
}

/**
 * Finds the records that are unlike the others, such as a title, a broken line or a row with a blank cell.
 * Those are the ones that change a script's state, or the type of a column.
 */
export class RareRecords {
  /** Set for a table. */
  readonly #separator: number | undefined;
  /** For each aspect, the sightings by the value that a record has in it. */
  readonly #aspects: Map<number, Sighting>[] = [];
  #records = 0;
  #offset = 0;
  #length = 0;

  /** `separators` are those of a table's `Dialect`. The first will do for telling rows apart. */
  constructor(separators: string | undefined) {
    this.#separator = separators?.charCodeAt(0);
  }

  /** Looks at the record from `start` to `end` in `bytes`, which lies at `offset` in the input. */
  add(bytes: Buffer, start: number, end: number, offset: number): void {
    this.#records++;
    this.#offset = offset;
    this.#length = end - start;
    if (this.#separator === undefined) this.#addLine(bytes, start, end);
    else this.#addRow(bytes, start, end, this.#separator);
  }

  /** One record for each rare trait. Aspects with few values come first: there an odd one stands out. */
  find(countMax: number): { offset: number; length: number }[] {
    const aspects = this.#aspects.filter(Boolean).sort((one, other) => one.size - other.size);
    const byRarity = aspects.flatMap((aspect) =>
      [...aspect.values()].sort((one, other) => one.count - other.count),
    );
    const rare = byRarity.filter(({ count }) => count <= RARE_SHARE_MAX * this.#records);
    const byOffset = new Map(rare.map((sighting) => [sighting.offset, sighting]));
    return [...byOffset.values()].slice(0, countMax);
  }

  #addLine(bytes: Buffer, start: number, end: number): void {
    let last = end - 1;
    while (last > start && (bytes[last] === LF || bytes[last] === CR)) last--;
    let tabs = 0;
    for (let index = start; index < end; index++) if (bytes[index] === TAB) tabs++;
    this.#note(ASPECT.firstWord, firstWordShapeOf(bytes, start, end));
    this.#note(ASPECT.lastByte, BYTE_CLASSES[bytes[last]!]!);
    this.#note(ASPECT.fields, tabs);
  }

  #addRow(bytes: Buffer, start: number, end: number, separator: number): void {
    let column = 0;
    let cell = CELL.nothing;
    let isQuoted = false;
    for (let index = start; index <= end; index++) {
      const byte = bytes[index]!;
      if (index < end && (isQuoted || byte !== separator)) {
        if (byte === QUOTE) isQuoted = !isQuoted;
        cell = Math.max(cell, CELL_KINDS[byte]!);
        continue;
      }
      if (column < COLUMNS_MAX) this.#note(ASPECT.firstColumn + column, cell);
      column++;
      cell = CELL.nothing;
    }
    this.#note(ASPECT.fields, column);
  }

  #note(aspect: number, value: number): void {
    const sightings = (this.#aspects[aspect] ??= new Map());
    const sighting = sightings.get(value);
    if (sighting) sighting.count++;
    else sightings.set(value, { offset: this.#offset, length: this.#length, count: 1 });
  }
}

/** The classes of the word's runs of like bytes, as one number; or the white space in its place. */
function firstWordShapeOf(bytes: Buffer, start: number, end: number): number {
  if (bytes[start]! <= SPACE) return bytes[start]!;
  let shape = 0;
  let runs = 0;
  for (let index = start; index < end && bytes[index]! > SPACE; index++) {
    const byteClass = BYTE_CLASSES[bytes[index]!]!;
    if (byteClass === (shape & 0xff)) continue;
    if (++runs > WORD_RUNS_MAX) break;
    shape = (shape << 8) | byteClass;
  }
  return shape;
}

function tableOf(valueOf: (byte: number, character: string) => number): Uint8Array {
  return Uint8Array.from({ length: 256 }, (_, byte) => valueOf(byte, String.fromCharCode(byte)));
}
