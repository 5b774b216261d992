import type { Footer } from '../../containers/parquet/footer.js';
import { toBytes } from '../../containers/parquet/json.js';
import { DECIMAL_MARK } from '../../containers/parquet/numbers.js';
import { rangeIndexOf, type RangeIndex } from '../../containers/parquet/range-index.js';
import { tableOf } from '../../containers/parquet/row-writer.js';
import { KiB } from '../../model/limits.js';
import type { RowsFor, Source } from '../../model/source.js';
import { nextTurn } from '../../model/time.js';
import type { SourceResources } from '../sources/stored-input.js';
import { StreamSource } from '../sources/stream-source.js';
import { readFooter, readGroup } from './parquet-file.js';

/** How much is printed between two turns of the event loop. */
const CHUNK_BYTES = 128 * KiB;

/** A Parquet file's rows as a stream of JSON Lines, which is cut as any other. Closing it closes the file. */
export async function openRows(file: Source, reader: RowsFor, { spill }: SourceResources): Promise<Source> {
  const footer = await readFooter(file);
  const rows = new RowProducer(file, footer, reader === 'module' ? DECIMAL_MARK : '');
  return new StreamSource(rows, spill, {
    identity: file.identity,
    contentName: 'rows.jsonl',
    derivation: 'the rows of a Parquet file',
    // An index that is a range would be wrong for other rows, and becomes a column.
    table: { ...tableOf(footer), ...(rangeIndexOf(footer) && { keyValues: [] }) },
    check: file,
    estimateSize: () => rows.estimateSize(),
  });
}

class RowProducer {
  readonly chunks: AsyncIterable<Buffer>;
  readonly #file: Source;
  readonly #footer: Footer;
  readonly #produced = { rows: 0, bytes: 0 };

  constructor(file: Source, footer: Footer, decimalMark: string) {
    this.#file = file;
    this.#footer = footer;
    this.chunks = this.#chunks(decimalMark);
  }

  estimateSize(): number {
    const { rows, bytes } = this.#produced;
    return rows === 0 ? Infinity : (bytes * this.#footer.rows) / rows;
  }

  close(): void {
    this.#file.close();
  }

  async *#chunks(decimalMark: string): AsyncGenerator<Buffer> {
    const index = rangeIndexOf(this.#footer);
    for (const group of this.#footer.groups) {
      const reader = await readGroup(this.#file, this.#footer, group, decimalMark);
      // A stream's bytes could be shared between row groups, so only a download's are given up.
      if (!this.#file.arrivesGradually) this.#file.drop(group);
      while (reader.row < group.rows) {
        const firstRow = reader.row;
        const lines = reader.read(Infinity, CHUNK_BYTES);
        const chunk = Buffer.from(index ? withIndex(lines, index, this.#produced.rows) : lines, 'latin1');
        this.#produced.rows += reader.row - firstRow;
        this.#produced.bytes += chunk.length;
        // The stream may be closed during this turn, and then takes no further chunk.
        await nextTurn();
        yield chunk;
      }
    }
    await this.#file.verifyWhole?.();
  }
}

function withIndex(lines: string, { name, start, step }: RangeIndex, firstRow: number): string {
  const key = JSON.stringify(toBytes(String(name)));
  let row = firstRow;
  return lines.replace(/\}\n/g, () => `,${key}:${start + step * row++}}\n`);
}
