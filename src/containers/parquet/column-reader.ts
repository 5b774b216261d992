import { brotliDecompressSync, crc32, gunzipSync } from 'node:zlib';
import type { Compressors, SchemaTree } from 'hyparquet';
import { parquetHeader } from 'hyparquet/src/column.js';
import { CompressionCodecs } from 'hyparquet/src/constants.js';
import { decompressPage, readDataPage, readDataPageV2 } from 'hyparquet/src/datapage.js';
import { readPlain } from 'hyparquet/src/plain.js';
import type { ColumnDecoder, DataReader, PageHeader } from 'hyparquet/src/types.js';
import { compressors } from 'hyparquet-compressors';
import { damaged } from './damaged.js';
import type { LeafCodec } from './leaves.js';

/** The library's own Snappy checks its input, and Node's zlib is quicker than the library's. */
const UNPACKERS: Compressors = {
  ...compressors,
  SNAPPY: undefined,
  GZIP: (bytes) => gunzipSync(bytes),
  BROTLI: (bytes) => brotliDecompressSync(bytes),
};

type Values = ArrayLike<unknown>;

/**
 * Reads one leaf's entries in a row group, with one page unpacked at a time. An entry is a value, or else a
 * null or an empty list somewhere above the leaf. Its levels say which, and where it starts anew.
 */
export class ColumnReader {
  readonly #bytes: Buffer;
  readonly #reader: DataReader;
  readonly #decoder: ColumnDecoder;
  readonly #codec: LeafCodec;
  /** The dictionary's values, and each one's text once it has been needed. */
  #dictionary: Values = [];
  #texts: (string | undefined)[] = [];
  #usesDictionary = false;
  /** Each is empty where the schema allows only one level. */
  #definitions: ArrayLike<number> = [];
  #repetitions: ArrayLike<number> = [];
  #values: Values = [];
  #entries = 0;
  #entry = 0;
  #value = 0;

  /** `path` runs from the schema's root to the leaf. */
  constructor(bytes: Buffer, path: SchemaTree[], compression: number, codec: LeafCodec) {
    const { element } = path.at(-1)!;
    this.#bytes = bytes;
    this.#reader = { view: viewOf(bytes), offset: 0 };
    this.#codec = codec;
    const stored = { type: element.type, element, schemaPath: path, codec: CompressionCodecs[compression] };
    this.#decoder = { ...stored, compressors: UNPACKERS } as ColumnDecoder;
  }

  /** How many of the optional and repeated nodes above the next entry, and the leaf, are there. */
  get definition(): number {
    this.#requireEntry();
    return this.#definitions[this.#entry] ?? 0;
  }

  /** Which repeated node the next entry adds an item to. It is 0 where that starts a row, and at the end. */
  get repetition(): number {
    return this.#hasEntry() ? (this.#repetitions[this.#entry] ?? 0) : 0;
  }

  /** Takes an entry that has a value, and gives that as JSON. */
  takeValue(): string {
    this.#requireEntry();
    this.#entry++;
    const value = this.#values[this.#value++];
    if (!this.#usesDictionary) return this.#print(value);
    return (this.#texts[value as number] ??= this.#print(this.#dictionary[value as number]));
  }

  /** Takes an entry that has none. */
  takeEmpty(): void {
    this.#requireEntry();
    this.#entry++;
  }

  /** `valueLevel` is the definition of an entry that has a value. */
  skipRows(count: number, valueLevel: number, isRepeated: boolean): void {
    for (let rowsLeft = count; rowsLeft > 0; rowsLeft--) {
      if (!isRepeated && this.#entry === this.#entries) rowsLeft -= this.#skipPages(rowsLeft - 1);
      do {
        if (this.definition === valueLevel) this.#value++;
        this.#entry++;
      } while (isRepeated && this.repetition > 0);
    }
  }

  #print(value: unknown): string {
    if (value === undefined) throw damaged('a page has too few values');
    return this.#codec.print(value as never);
  }

  #requireEntry(): void {
    if (!this.#hasEntry()) throw damaged('a column has too few values');
  }

  #hasEntry(): boolean {
    while (this.#entry === this.#entries && this.#reader.offset < this.#bytes.length) this.#readPage();
    return this.#entry < this.#entries;
  }

  /** Passes over whole pages of at most so many entries in all, and gives their number. */
  #skipPages(entriesMax: number): number {
    const reader = this.#reader;
    for (let skipped = 0; ;) {
      const start = reader.offset;
      const header = parquetHeader(reader);
      const entries = entriesOf(header);
      if (entries > 0 && skipped + entries <= entriesMax) reader.offset += header.compressed_page_size;
      else {
        reader.offset = start;
        if (entries > 0) return skipped;
        this.#readPage();
      }
      skipped += entries;
    }
  }

  #readPage(): void {
    const reader = this.#reader;
    const header = parquetHeader(reader);
    const { compressed_page_size: packedBytes, uncompressed_page_size: plainBytes, crc } = header;
    const packed = this.#bytes.subarray(reader.offset, reader.offset + packedBytes);
    if (packed.length !== packedBytes) throw damaged('a page reaches past its column');
    if (crc !== undefined && crc32(packed) !== crc >>> 0) throw damaged('a page does not match its checksum');
    reader.offset += packedBytes;
    const decoder = this.#decoder;
    const unpack = (): Uint8Array => decompressPage(packed, plainBytes, decoder.codec, UNPACKERS);
    if (header.dictionary_page_header) {
      const { num_values: count } = header.dictionary_page_header;
      this.#dictionary = readPlain(
        { view: viewOf(unpack()), offset: 0 },
        decoder.type,
        count,
        decoder.element.type_length,
      );
      this.#texts = Array.from({ length: count });
    }
    if (entriesOf(header) === 0) return;
    const page = header.data_page_header
      ? readDataPage(unpack(), header.data_page_header, decoder)
      : readDataPageV2(packed, header, decoder);
    this.#usesDictionary = (header.data_page_header ?? header.data_page_header_v2)!.encoding.endsWith(
      'DICTIONARY',
    );
    this.#definitions = page.definitionLevels;
    this.#repetitions = page.repetitionLevels;
    this.#values = page.dataPage;
    this.#entries = entriesOf(header);
    this.#entry = 0;
    this.#value = 0;
  }
}

function entriesOf(header: PageHeader): number {
  return (header.data_page_header ?? header.data_page_header_v2)?.num_values ?? 0;
}

function viewOf(bytes: Uint8Array): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
}
