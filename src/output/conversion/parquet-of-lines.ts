import { ParquetJoin } from '../../containers/parquet/join.js';
import { parseJson, type JsonObject } from '../../containers/parquet/json.js';
import { RowWriter } from '../../containers/parquet/row-writer.js';
import { GangsawError, reasonOf } from '../../model/errors.js';
import { KiB, MiB } from '../../model/limits.js';
import type { Table } from '../../model/table.js';
import { excerpt } from '../../model/text.js';
import { formatCount } from '../../model/units.js';
import { nextTurn } from '../../model/time.js';
import { chunksIn } from '../../protocol/held-part.js';
import { readableOf, type Readable } from '../../protocol/output-parts.js';
import { LF, withoutBom } from '../../records/scanner.js';
import { chunksOfPieces } from '../container-join.js';

/** A row group ends at the first of these limits, which bound the memory that it takes. */
const GROUP = { jsonBytes: 32 * MiB, cells: 2_000_000 };
/** The rows of so few lines are garbage before the collector has had to move them. */
const BATCH_BYTES = 32 * KiB;
/** Of an input's metadata, only these say nothing that a change to its rows could make untrue. */
const KEPT_KEYS = ['ARROW:schema', 'pandas'];

/** A Parquet file of JSON Lines. It reads them twice: for the columns' types, and then for their values. */
export async function* parquetOfLines(lines: Readable, like: Table | undefined): AsyncGenerator<Buffer> {
  const writer = new RowWriter(
    like && { ...like, keyValues: like.keyValues.filter(({ key }) => KEPT_KEYS.includes(key)) },
  );
  let rowCount = 0;
  for await (const { rows } of batchesOf(lines)) {
    for (const row of rows) writer.see(row);
    rowCount += rows.length;
  }
  const { length: width } = writer.columns;
  if (width === 0 && rowCount > 0)
    throw new GangsawError('its rows have no keys, and Parquet needs a column');
  const join = new ParquetJoin();
  function* group(): Generator<Buffer> {
    const file = readableOf(writer.takeFile());
    yield* chunksOfPieces(file, join.add(file));
  }
  let jsonBytes = 0;
  for await (const batch of batchesOf(lines)) {
    for (const row of batch.rows) {
      if (jsonBytes >= GROUP.jsonBytes || writer.rows * width >= GROUP.cells) {
        yield* group();
        jsonBytes = 0;
      }
      writer.add(row);
    }
    jsonBytes += batch.bytes;
  }
  yield* group();
  yield join.end();
}

/** Blank lines are passed over. */
async function* batchesOf(file: Readable): AsyncGenerator<{ rows: JsonObject[]; bytes: number }> {
  let lineNumber = 0;
  function rowsIn(bytes: Buffer): JsonObject[] {
    const lines = (lineNumber === 0 ? withoutBom(bytes) : bytes).toString('latin1').split('\n');
    const rows: JsonObject[] = [];
    for (const line of lines) {
      lineNumber++;
      if (!/^[ \t\r]*$/.test(line)) rows.push(rowOf(line, lineNumber));
    }
    return rows;
  }
  let unended: Buffer[] = [];
  for (const chunk of chunksIn(file, { start: 0, end: file.size }, BATCH_BYTES)) {
    const end = chunk.lastIndexOf(LF);
    if (end >= 0) {
      const whole = Buffer.concat([...unended, chunk.subarray(0, end)]);
      unended = [];
      yield { rows: rowsIn(whole), bytes: whole.length };
    }
    unended.push(chunk.subarray(end + 1));
    await nextTurn();
  }
  yield { rows: rowsIn(Buffer.concat(unended)), bytes: 0 };
}

function rowOf(line: string, number: number): JsonObject {
  try {
    const value = parseJson(line);
    if (value instanceof Map) return value;
    throw new Error('it is no JSON object');
  } catch (error) {
    const shown = excerpt(Buffer.from(line, 'latin1'));
    throw new GangsawError(`line ${formatCount(number)} of the output is ${shown}: ${reasonOf(error)}`);
  }
}
