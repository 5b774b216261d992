import { LF } from './scanner.js';

const [CR, SPACE, QUOTE] = [0x0d, 0x20, 0x22];
const [LOWER, UPPER, DIGIT] = [0x61, 0x41, 0x30];
/** A trait that more of the records have will be in any sample. */
const RARE_SHARE_MAX = 0.05;
/** A field's shape is that of its first few runs of like bytes, or prose would have thousands. */
const RUNS_MAX = 4;
/** An aspect with more values than this is free text, in which nothing stands out. */
const VALUES_MAX = 64;
/** How many of a record's fields are looked at. */
const FIELDS_MAX = { table: 1000, line: 8 };

/** The aspects of a whole record. Each field adds two more: its shape, and its text if that is a word. */
const ASPECT = { length: 0, lastByte: 1, quotes: 2, fields: 3, firstField: 4 };

/** A letter, a digit or a byte past ASCII stands for all of its kind. Any other byte stands for itself. */
const BYTE_CLASSES = Uint8Array.from({ length: 256 }, (_, byte) => {
  const character = String.fromCharCode(Math.min(byte, 0x80));
  return character.replace(/[a-z]/, 'a').replace(/[A-Z]/, 'A').replace(/\d/, '0').charCodeAt(0);
});

/** The first record that had a trait, and how many have had it. */
export interface Sighting {
  readonly offset: number;
  readonly length: number;
  count: number;
}

/**
 * Finds the records that are unlike the others, such as a title, a broken line or a row with a blank cell.
 * Those are the ones that change a script's state, or the type of a column.
 */
export class RareRecords {
  /** Set for a table. The fields of any other record end at white space. */
  readonly #separator: number | undefined;
  /** For each aspect, the sightings by the value that a record has in it. */
  readonly #aspects: Map<number, Sighting>[] = [];
  /** For each byte, how often it has come; and but for digits, the first record that had it. */
  readonly #byteCounts = new Uint32Array(256);
  readonly #byteSightings = new Map<number, Sighting>();
  #records = 0;
  #offset = 0;
  #length = 0;

  /** `separators` are those of a table's `Dialect`. The first will do for telling rows apart. */
  constructor(separators: string | undefined) {
    this.#separator = separators?.charCodeAt(0);
  }

  /** Looks at the record from `start` to `end` in `bytes`, which lies at `offset` in the input. */
  add(bytes: Buffer, start: number, end: number, offset: number): void {
    const separator = this.#separator;
    const fieldsMax = separator === undefined ? FIELDS_MAX.line : FIELDS_MAX.table;
    this.#records++;
    this.#offset = offset;
    this.#length = end - start;
    let textEnd = end;
    while (textEnd > start && (bytes[textEnd - 1] === LF || bytes[textEnd - 1] === CR)) textEnd--;

    const byteCounts = this.#byteCounts;
    let fields = 0;
    let quotes = 0;
    let fieldStart = start;
    for (let index = start; index <= textEnd; index++) {
      const byte = bytes[index]!;
      if (index < textEnd && byteCounts[byte]!++ === 0) this.#addByte(byte);
      if (byte === QUOTE) quotes++;
      const isSeparator = separator === undefined ? byte <= SPACE : byte === separator && quotes % 2 === 0;
      if (!isSeparator && index < textEnd) continue;
      if (fields < fieldsMax) this.#addField(ASPECT.firstField + 2 * fields, bytes, fieldStart, index);
      fields++;
      fieldStart = index + 1;
    }
    this.#note(ASPECT.length, Math.clz32(textEnd - start));
    this.#note(ASPECT.lastByte, BYTE_CLASSES[bytes[textEnd - 1] ?? 0]!);
    this.#note(ASPECT.quotes, quotes);
    this.#note(ASPECT.fields, fields);
  }

  /** One record for each rare trait. Aspects with few values come first: there an odd one stands out. */
  find(countMax: number): Sighting[] {
    const aspects = this.#aspects.filter(({ size }) => size <= VALUES_MAX);
    aspects.sort((one, other) => one.size - other.size);
    for (const [byte, sighting] of this.#byteSightings) sighting.count = this.#byteCounts[byte]!;
    const byRarity = [...aspects, this.#byteSightings].flatMap((aspect) =>
      [...aspect.values()].sort((one, other) => one.count - other.count),
    );
    const rare = byRarity.filter(({ count }) => count <= RARE_SHARE_MAX * this.#records);
    const byOffset = new Map<number, Sighting>();
    for (const sighting of rare) if (!byOffset.has(sighting.offset)) byOffset.set(sighting.offset, sighting);
    return [...byOffset.values()].slice(0, countMax);
  }

  #addField(aspect: number, bytes: Buffer, start: number, end: number): void {
    let shape = 0;
    let runs = 0;
    let hash = 0;
    let isWord = end > start;
    for (let index = start; index < end && runs <= RUNS_MAX; index++) {
      const byte = bytes[index]!;
      const byteClass = BYTE_CLASSES[byte]!;
      isWord &&= byteClass === LOWER || byteClass === UPPER;
      hash = (Math.imul(hash, 31) + byte) | 0;
      if (byteClass !== (shape & 0xff) && ++runs <= RUNS_MAX) shape = (shape << 8) | byteClass;
    }
    this.#note(aspect, shape);
    if (isWord) this.#note(aspect + 1, hash);
  }

  #addByte(byte: number): void {
    if (BYTE_CLASSES[byte] !== DIGIT) this.#byteSightings.set(byte, this.#newSighting());
  }

  #note(aspect: number, value: number): void {
    const sightings = (this.#aspects[aspect] ??= new Map());
    const sighting = sightings.get(value);
    if (sighting) sighting.count++;
    else if (sightings.size <= VALUES_MAX) sightings.set(value, this.#newSighting());
  }

  #newSighting(): Sighting {
    return { offset: this.#offset, length: this.#length, count: 1 };
  }
}
