/**
 * A Parquet file is `PAR1`, row groups, a footer that says where those lie, the footer's length, and `PAR1`.
 * The footer is kept as its Thrift fields, so that what is copied to another file loses nothing on the way.
 * The fields' numbers are from parquet.thrift.
 */
import { parquetMetadata, type SchemaElement } from 'hyparquet';
import { deserializeTCompactProtocol } from 'hyparquet/src/thrift.js';
import { ByteWriter } from 'hyparquet-writer';
import { ThriftStruct, serializeTCompactProtocol } from 'hyparquet-writer/src/thrift.js';
import type { Range } from '../../model/range.js';
import type { Readable } from '../../protocol/output-parts.js';
import { damaged, fromLibrary, unsupported } from './damaged.js';

export const MAGIC = Buffer.from('PAR1');
const ENCRYPTED_MAGIC = Buffer.from('PARE');
/** The footer's length, and the magic number. */
export const TAIL_BYTES = 8;

const FILE = { schema: 'field_2', rows: 'field_3', groups: 'field_4' } as const;
const ENCRYPTION = 'field_8';
const GROUP = {
  chunks: 'field_1',
  unpackedBytes: 'field_2',
  rows: 'field_3',
  start: 'field_5',
  last: 'field_6',
} as const;
const CHUNK = { path: 'field_1', start: 'field_2', column: 'field_3' } as const;
const COLUMN = { codec: 'field_4', bytes: 'field_7', data: 'field_9', index: 'field_10' } as const;
const DICTIONARY = 'field_11';
/** Later fields point to filters and indexes outside the row group, or are only hints. */
const LAST_COLUMN_FIELD = 'field_13';
const LOGICAL_TYPE = 'field_10';
/** The logical types whose first field is one byte: integers, and variants. */
const WITH_BYTE = ['field_10', 'field_16'] as const;
const THRIFT_TYPE = { true: 1, false: 2, byte: 3 };

type Thrift = Record<`field_${number}`, unknown>;

export interface ColumnChunk extends Range {
  /** Its number in the specification. */
  readonly codec: number;
}

export interface RowGroup extends Range {
  readonly rows: number;
  readonly unpackedBytes: number;
  /** One for each leaf of the schema, in order. */
  readonly chunks: readonly ColumnChunk[];
  readonly fields: Thrift;
}

/** Where the footer of a file lies, by its last `TAIL_BYTES`. The range takes those in. */
export function footerRangeOf(tail: Buffer, size: number): Range {
  const magic = tail.subarray(-MAGIC.length);
  if (magic.equals(ENCRYPTED_MAGIC)) throw unsupported('it is encrypted');
  if (!magic.equals(MAGIC) || size < MAGIC.length + TAIL_BYTES) throw damaged('it was cut short');
  const start = size - TAIL_BYTES - tail.readUInt32LE(0);
  if (start < MAGIC.length) throw damaged('its footer is longer than the file');
  return { start, end: size };
}

export function footerOf(file: Readable): Footer {
  const { start, end } = footerRangeOf(file.read(Math.max(0, file.size - TAIL_BYTES), TAIL_BYTES), file.size);
  return new Footer(Buffer.from(file.read(start, end - start)), start);
}

export class Footer {
  /** From its start to the file's end. */
  readonly bytes: Buffer;
  readonly start: number;
  /** Those that have any rows. */
  readonly groups: readonly RowGroup[];
  readonly schema: readonly SchemaElement[];
  readonly keyValues: ReadonlyMap<string, string | undefined>;
  readonly #fields: Thrift;

  constructor(bytes: Buffer, start: number) {
    this.bytes = bytes;
    this.start = start;
    try {
      const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
      this.#fields = deserializeTCompactProtocol({ view, offset: 0 });
      if (this.#fields[ENCRYPTION]) throw unsupported('it is encrypted');
      const groups = (this.#fields[FILE.groups] as Thrift[]).filter((group) => group[GROUP.rows] !== 0n);
      this.groups = groups.map(groupOf);
      const { schema, key_value_metadata: pairs = [] } = parquetMetadata(this.bytesFor([]), {
        geoparquet: false,
      });
      this.schema = schema;
      this.keyValues = new Map(pairs.map(({ key, value }) => [key, value]));
    } catch (error) {
      throw fromLibrary(error, 'its footer');
    }
    const isInside = (group: Range): boolean => group.start >= MAGIC.length && group.end <= start;
    if (!this.groups.every(isInside)) throw damaged('a row group lies outside the file');
  }

  get rows(): number {
    return this.groups.reduce((sum, { rows }) => sum + rows, 0);
  }

  /** Where the last row group ends. */
  get dataEnd(): number {
    return this.groups.reduce((last, { end }) => Math.max(last, end), MAGIC.length);
  }

  /** The end of a file that is like this one, but has these row groups. */
  bytesFor(groups: readonly RowGroup[]): Buffer {
    const writer = new ByteWriter();
    serializeTCompactProtocol(writer, {
      ...this.#fields,
      [FILE.schema]: (this.#fields[FILE.schema] as Thrift[]).map(withBytesTyped),
      [FILE.rows]: BigInt(groups.reduce((sum, { rows }) => sum + rows, 0)),
      [FILE.groups]: groups.map(({ fields }) => fields),
    });
    writer.appendUint32(writer.offset);
    return Buffer.concat([new Uint8Array(writer.getBuffer()), MAGIC]);
  }
}

/** The row group as it is once its bytes have been copied to `start` in another file. */
export function movedTo(group: RowGroup, start: number): RowGroup {
  const shift = BigInt(start - group.start);
  // Some writers give 0 for an offset that they do not have.
  const moved = (offset: unknown): unknown => (offset ? (offset as bigint) + shift : offset);
  const chunks = (group.fields[GROUP.chunks] as Thrift[]).map((chunk) => {
    const column = fieldsUpTo(LAST_COLUMN_FIELD, chunk[CHUNK.column] as Thrift);
    for (const field of [COLUMN.data, COLUMN.index, DICTIONARY] as const)
      column[field] = moved(column[field]);
    return { [CHUNK.start]: moved(chunk[CHUNK.start]), [CHUNK.column]: column };
  });
  const fields = fieldsUpTo(GROUP.last, group.fields);
  return groupOf({ ...fields, [GROUP.chunks]: chunks, [GROUP.start]: moved(fields[GROUP.start]) });
}

function groupOf(fields: Thrift): RowGroup {
  const chunks = (fields[GROUP.chunks] as Thrift[]).map((chunk) => {
    if (chunk[CHUNK.path]) throw unsupported('its columns are in other files');
    const column = chunk[CHUNK.column] as Thrift;
    const start = Math.min(Number(column[DICTIONARY]) || Infinity, Number(column[COLUMN.data]));
    return { start, end: start + Number(column[COLUMN.bytes]), codec: column[COLUMN.codec] as number };
  });
  const start = chunks.reduce((first, chunk) => Math.min(first, chunk.start), Infinity);
  const end = chunks.reduce((last, chunk) => Math.max(last, chunk.end), 0);
  if (!(start < end)) throw damaged('a row group has no columns');
  const [rows, unpackedBytes] = [Number(fields[GROUP.rows]), Number(fields[GROUP.unpackedBytes])];
  return { start, end, rows, unpackedBytes, chunks, fields };
}

function fieldsUpTo(last: keyof Thrift, fields: Thrift): Thrift {
  const numberOf = (name: string): number => Number(name.slice('field_'.length));
  return Object.fromEntries(Object.entries(fields).filter(([name]) => numberOf(name) <= numberOf(last)));
}

/** The library reads a byte as a number, and would write that as 32 bits, which other readers refuse. */
function withBytesTyped(element: Thrift): Thrift {
  const type = element[LOGICAL_TYPE] as Thrift | undefined;
  const kind = WITH_BYTE.find((field) => type?.[field]);
  if (!type || !kind) return element;
  const { field_1: byte, field_2: flag } = type[kind] as { field_1?: number; field_2?: boolean };
  const typed = new ThriftStruct([
    [1, THRIFT_TYPE.byte, byte],
    [2, flag ? THRIFT_TYPE.true : THRIFT_TYPE.false, flag],
  ]);
  return { ...element, [LOGICAL_TYPE]: { [kind]: typed } };
}
