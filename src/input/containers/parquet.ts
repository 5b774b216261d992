import type { Piece } from '../../containers/format.js';
import { MAGIC, movedTo, type Footer, type RowGroup } from '../../containers/parquet/footer.js';
import { parseJson, type JsonObject } from '../../containers/parquet/json.js';
import type { RowReader } from '../../containers/parquet/row-reader.js';
import { RowWriter, tableOf } from '../../containers/parquet/row-writer.js';
import { MiB } from '../../model/limits.js';
import type { Range } from '../../model/range.js';
import type { Source } from '../../model/source.js';
import { nextTurn } from '../../model/time.js';
import { readRange } from '../read.js';
import { lastAtOrBefore } from '../search.js';
import type { Container } from './container.js';
import { readGroup } from './parquet-file.js';
import { RowNumbers } from './row-numbers.js';

const KNOWN_BYTES_MAX = MiB;

/**
 * A work is cut between row groups, and gets their own bytes. Samples and `--batch` need single rows, which
 * are read and written anew.
 */
export class ParquetInput implements Container {
  readonly name = 'parquet';
  readonly file: Source;
  readonly records: RowNumbers;
  readonly #footer: Footer;
  /** The first row of each row group, and then the number of rows. */
  readonly #firstRows = [0];
  /** The next rows that are wanted are likely to be in the same row group. */
  #lastRead: { readonly index: number; readonly reader: RowReader } | undefined;
  /** The rows of the latest files, most of which the next samples have too. */
  readonly #known = new Map<number, JsonObject>();
  /** One file is made at a time, so that only one row group is in memory. */
  #making: Promise<unknown> = Promise.resolve();

  constructor(file: Source, footer: Footer) {
    this.file = file;
    this.#footer = footer;
    for (const { rows } of footer.groups) this.#firstRows.push(this.#firstRows.at(-1)! + rows);
    const unpackedBytes = footer.groups.reduce((sum, group) => sum + group.unpackedBytes, 0);
    this.records = new RowNumbers(file, footer.rows, Math.max(unpackedBytes, file.size));
  }

  groupEndAt(offset: number): number {
    const index = lastAtOrBefore(this.#firstRows, this.records.rowAt(offset - 1));
    return this.records.offsetOf(this.#firstRows[index + 1] ?? this.#footer.rows);
  }

  async piecesOf(range: Range): Promise<Piece[]> {
    const [first, last] = [range.start, range.end].map((at) =>
      this.#firstRows.indexOf(this.records.rowAt(at)),
    );
    if (first === -1 || last === -1) return [await this.fileOf(await readRange(this.records, range))];
    const groups = this.#footer.groups.slice(first, last);
    const moved: RowGroup[] = [];
    for (const group of groups) moved.push(movedTo(group, moved.at(-1)?.end ?? MAGIC.length));
    return [MAGIC, ...groups, this.#footer.bytesFor(moved)];
  }

  fileOf(records: Buffer): Promise<Buffer> {
    const made = this.#making.then(() => this.#make(this.records.rowsIn(records)));
    this.#making = made.catch(() => {});
    return made;
  }

  expansion(): number {
    return this.records.size / this.file.size;
  }

  async #make(numbers: readonly number[]): Promise<Buffer> {
    const writer = new RowWriter(tableOf(this.#footer));
    const rows = this.#known;
    if (this.records.offsetOf(rows.size) > KNOWN_BYTES_MAX) rows.clear();
    for (const number of [...new Set(numbers)].sort((one, other) => one - other)) {
      const row = rows.get(number) ?? (await this.#read(number));
      rows.set(number, row);
      writer.see(row);
    }
    await nextTurn();
    for (const number of numbers) writer.add(rows.get(number)!);
    return writer.takeFile();
  }

  async #read(number: number): Promise<JsonObject> {
    const index = lastAtOrBefore(this.#firstRows, number);
    const row = number - this.#firstRows[index]!;
    if (this.#lastRead?.index !== index || this.#lastRead.reader.row > row) {
      this.#lastRead = undefined;
      this.#lastRead = {
        index,
        reader: await readGroup(this.file, this.#footer, this.#footer.groups[index]!),
      };
      await nextTurn();
    }
    this.#lastRead.reader.skipTo(row);
    return parseJson(this.#lastRead.reader.read(1)) as JsonObject;
  }
}
