import type { Field, ValueType } from '../../model/table.js';
import { excerpt } from '../../model/text.js';
import { formatCount } from '../../model/units.js';
import { ColumnReader } from './column-reader.js';
import { damaged, fromLibrary, unsupported } from './damaged.js';
import type { Footer, RowGroup } from './footer.js';
import { toBytes } from './json.js';
import { codecOf } from './leaves.js';
import { columnsOf, leafPathsOf } from './schema.js';

/** Takes the next value of one field from its leaves, and gives it as JSON. */
type Printer = () => string;

/** How many nodes down to one are optional or repeated, and how many are repeated. */
interface Levels {
  readonly definition: number;
  readonly repetition: number;
}

/** One row group's rows as JSON Lines, with a character for each byte. */
export class RowReader {
  /** How many rows have been read or skipped. */
  row = 0;
  readonly group: RowGroup;
  readonly #footer: Footer;
  readonly #columns: ColumnReader[];
  /** Of each leaf that has a printer so far. */
  readonly #leafLevels: Levels[] = [];
  readonly #printRow: Printer;

  /** `bytes` are the row group's. `decimalMark` is put after each decimal. */
  constructor(footer: Footer, group: RowGroup, bytes: Buffer, decimalMark?: string) {
    this.group = group;
    this.#footer = footer;
    const paths = leafPathsOf(footer.schema);
    if (paths.length !== group.chunks.length) throw damaged('a row group has other columns than the schema');
    this.#columns = group.chunks.map(({ start, end, codec }, index) => {
      const path = paths[index]!;
      const own = bytes.subarray(start - group.start, end - group.start);
      return new ColumnReader(own, path, codec, codecOf(path.at(-1)!.element, decimalMark));
    });
    this.#printRow = this.#structPrinter(columnsOf(footer.schema), { definition: 0, repetition: 0 });
  }

  /** The next rows: `count` at most, and no more once they have `bytesMax`. */
  read(count: number, bytesMax: number = Infinity): string {
    const end = Math.min(this.group.rows, this.row + count);
    let text = '';
    try {
      for (; this.row < end && text.length < bytesMax; this.row++) text += `${this.#printRow()}\n`;
    } catch (error) {
      throw this.#explained(error);
    }
    return text;
  }

  skipTo(row: number): void {
    try {
      for (const [index, { definition, repetition }] of this.#leafLevels.entries())
        this.#columns[index]!.skipRows(row - this.row, definition, repetition > 0);
    } catch (error) {
      throw this.#explained(error);
    }
    this.row = row;
  }

  #explained(error: unknown): Error {
    return fromLibrary(error, `row group ${formatCount(this.#footer.groups.indexOf(this.group) + 1)}`);
  }

  #printerOf({ isRequired, type }: Field, above: Levels): Printer {
    if (isRequired) return this.#valuePrinter(type, above);
    const definition = above.definition + 1;
    const firstLeaf = this.#leafLevels.length;
    const print = this.#valuePrinter(type, { ...above, definition });
    const leaves = this.#columns.slice(firstLeaf, this.#leafLevels.length);
    const first = leaves[0]!;
    return () => (first.definition < definition ? takeEmpty(leaves, 'null') : print());
  }

  #valuePrinter(type: ValueType, levels: Levels): Printer {
    if (type.kind === 'struct') return this.#structPrinter(type.members, levels);
    const firstLeaf = this.#leafLevels.length;
    const first = this.#columns[firstLeaf]!;
    if (type.kind === 'leaf') {
      this.#leafLevels.push(levels);
      return () => first.takeValue();
    }
    const inside = { definition: levels.definition + 1, repetition: levels.repetition + 1 };
    const printKey = type.kind === 'map' ? this.#printerOf(type.key, inside) : undefined;
    const printValue = this.#printerOf(type.item, inside);
    const printItem = printKey ? (): string => `${quoted(printKey())}:${printValue()}` : printValue;
    const [opening, closing] = printKey ? '{}' : '[]';
    const leaves = this.#columns.slice(firstLeaf, this.#leafLevels.length);
    return () => {
      if (first.definition < inside.definition) return takeEmpty(leaves, `${opening}${closing}`);
      let items = printItem();
      while (first.repetition === inside.repetition) items += `,${printItem()}`;
      return `${opening}${items}${closing}`;
    };
  }

  #structPrinter(members: readonly Field[], levels: Levels): Printer {
    const keys = members.map(({ name }, index) => `${index > 0 ? ',' : ''}${JSON.stringify(toBytes(name))}:`);
    const names = new Set<string>();
    const repeated = members.find(({ name }) => names.size === names.add(name).size);
    if (repeated) throw unsupported(`two columns are named ${excerpt(repeated.name)}`);
    const printers = members.map((member) => this.#printerOf(member, levels));
    return () => {
      let text = '{';
      for (let index = 0; index < keys.length; index++) text += keys[index]! + printers[index]!();
      return `${text}}`;
    };
  }
}

/** A null or an empty list has one entry in each leaf below it. */
function takeEmpty(leaves: readonly ColumnReader[], text: string): string {
  for (const leaf of leaves) leaf.takeEmpty();
  return text;
}

function quoted(key: string): string {
  return key.startsWith('"') ? key : JSON.stringify(key);
}
