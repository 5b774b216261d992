import { isDeepStrictEqual } from 'node:util';
import type { KeyValue } from 'hyparquet';
import { ByteWriter, ParquetWriter } from 'hyparquet-writer';
import type { LeafType, Table } from '../../model/table.js';
import type { Footer } from './footer.js';
import { SeenValues, type WrittenField } from './inference.js';
import type { JsonObject } from './json.js';
import { isText, widthOf } from './leaves.js';
import { columnsOf, schemaOf } from './schema.js';

/** The writer has its own, older copy of the reader's types. */
type WriterSchema = ParquetWriter['schema'];

/** Makes Parquet files of rows. It must first be shown every row, since a file's types are in its footer. */
export class RowWriter {
  readonly #like: Table | undefined;
  readonly #seen: SeenValues;
  #columns: WrittenField[] | undefined;
  /** By column. */
  readonly #values: unknown[][] = [];

  /** A column of `like` keeps its type, unless that cannot hold its values. */
  constructor(like: Table | undefined) {
    const type = { kind: 'struct', members: like?.columns ?? [] } as const;
    this.#like = like;
    this.#seen = new SeenValues({ name: '', isRequired: true, type }, true);
  }

  see(row: JsonObject): void {
    this.#seen.add(row);
  }

  /** Call it once all rows have been seen. */
  get columns(): readonly WrittenField[] {
    return (this.#columns ??= this.#seen.columns());
  }

  /** How many rows wait for the next file. */
  get rows(): number {
    return this.#values[0]?.length ?? 0;
  }

  add(row: JsonObject): void {
    const { columns } = this;
    for (let index = 0; index < columns.length; index++) {
      const { key, store } = columns[index]!;
      (this.#values[index] ??= []).push(store(row.get(key)));
    }
  }

  /** A whole file of one row group, with the rows added since the last. All have the same schema. */
  takeFile(): Buffer {
    const { columns } = this;
    const values = this.#values.splice(0);
    const bytes = new ByteWriter();
    // The library converts the values of a type that it is told of, so it hears of the types only at the end.
    const schema = schemaOf(columns, physicalPartOf) as WriterSchema;
    const writer = new ParquetWriter({
      writer: bytes,
      schema,
      kvMetadata: this.#keyValues,
      createdBy: 'gangsaw',
    });
    const columnData = columns.map(({ name, hasOwnOrder }, index) => ({
      name,
      data: values[index] ?? [],
      statistics: !hasOwnOrder,
      offsetIndex: false,
    }));
    void writer.write({ columnData, rowGroupSize: Infinity });
    writer.schema = schemaOf(columns, writableOf) as WriterSchema;
    void writer.finish();
    return Buffer.from(bytes.getBuffer());
  }

  /** They hold what Parquet's own types do not, such as a time zone, but only for the very same columns. */
  get #keyValues(): KeyValue[] | undefined {
    const like = this.#like;
    const isAlike = like && isDeepStrictEqual(schemaOf(like.columns), schemaOf(this.columns));
    return isAlike && like.keyValues.length > 0 ? [...like.keyValues] : undefined;
  }
}

function physicalPartOf(leaf: LeafType): LeafType {
  const { type, type_length: length } = leaf;
  return { type, type_length: length, converted_type: isText(leaf) ? 'UTF8' : undefined };
}

/** The library cannot write an integer's newer annotation. */
function writableOf(leaf: LeafType): LeafType {
  if (leaf.logical_type?.type !== 'INTEGER') return leaf;
  const [bits, isSigned] = widthOf(leaf);
  const converted = `${isSigned ? '' : 'U'}INT_${bits}` as LeafType['converted_type'];
  return { ...leaf, logical_type: undefined, converted_type: converted };
}

export function tableOf({ schema, keyValues }: Footer): Table {
  return { columns: columnsOf(schema), keyValues: Array.from(keyValues, ([key, value]) => ({ key, value })) };
}
