import {
  WHOLE_RECORD,
  namesColumn,
  pathPartOf,
  placeholdersIn,
  type ItemPlaceholder,
} from '../../commands/placeholders/item-placeholder.js';
import type { Input } from '../../input/input.js';
import { readRange } from '../../input/read.js';
import { GangsawError, usageError } from '../../model/errors.js';
import type { Dialect } from '../../model/format.js';
import { ITEM_VARIABLE, type Item } from '../../model/item.js';
import { KiB } from '../../model/limits.js';
import type { Outcome } from '../../model/ports.js';
import { lengthOf, type Range } from '../../model/range.js';
import { excerpt, textOfBytes } from '../../model/text.js';
import { formatSize } from '../../model/units.js';
import { decoded, indexOfName, lastLineOf, listed } from '../../records/columns.js';
import { fieldsOf } from '../../records/csv-layout.js';
import { descriptorOf, terminatorOf } from '../../records/formats.js';
import { withoutBom } from '../../records/scanner.js';
import type { EachCommand } from '../command/each-command.js';

/** Linux allows 128 KiB for one argument or variable. The rest is for the text around a placeholder. */
const RECORD_BYTES_MAX = 120 * KiB;

/** bash runs the commands in the subscript of any name that it evaluates. */
const RUNS_AS_NUMBER = /^(?=.*\w\[)(?=.*(\$[({]|`))/s;

/** No command can be given this record. The others still run. */
class UnusableRecord extends GangsawError {}

/** Reads what each record of an input gives its command under --each. */
export class Items {
  /** The command is told its record's number, so the records before that must still be there to count. */
  readonly areNumbered: boolean;
  /** The names in a header of which the command uses none, and which may thus be a record. */
  readonly unusedHeader: readonly string[];
  readonly #command: EachCommand;
  readonly #input: Input;
  readonly #dialect: Dialect | undefined;
  /** By a placeholder's subject. */
  readonly #columns = new Map<string, number>();
  /** How many records that are not blank come before each of these offsets. */
  readonly #counts = new Map<number, number>();
  #counted: Promise<{ end: number; count: number }>;

  /** Throws where a placeholder names a column that the input does not have. */
  constructor(command: EachCommand, input: Input, separator: string | undefined) {
    if (input.indivisible !== undefined)
      throw new GangsawError(
        input.indivisible.replace(/UTF-16$/, '$&, which iconv -f UTF-16 -t UTF-8 converts'),
      );
    this.#command = command;
    this.#input = input;
    this.#counted = Promise.resolve({ end: input.header.length, count: 0 });
    const placeholders = [...command.placeholders.values()];
    this.areNumbered = placeholders.some(({ subject }) => subject === '#');
    const { format, header } = input;
    const descriptor = descriptorOf(format);
    const columns = descriptor.columnsOf?.(format, lastLineOf(header, descriptor, format));
    const names = header.length > 0 ? (columns?.names.map(decoded) ?? []) : [];
    const dialect = columns?.dialect ?? (separator === undefined ? undefined : { separators: separator });
    // In a table of one column, nothing separates.
    this.#dialect = dialect && names.length === 1 ? { ...dialect, separators: '' } : dialect;
    this.unusedHeader = placeholders.some(({ subject }) => /^(?!\d*$|#$)/.test(subject)) ? [] : names;
    refuseUnwritableNames(command, names);
    if (input.sample.length === 0) return;
    for (const found of placeholders.filter(namesColumn))
      this.#columns.set(found.subject, this.#columnOf(found, names));
  }

  /** What the record's command is given; or, where none is to run, what becomes of its work. */
  async at(range: Range): Promise<{ item: Item } | { outcome: Outcome }> {
    try {
      const valueOf = await this.#valuesAt(range);
      if (!valueOf) return { outcome: { kind: 'done' } };
      const values = [...this.#command.placeholders].map(([variable, found]) => [variable, valueOf(found)]);
      return { item: { [ITEM_VARIABLE]: valueOf(WHOLE_RECORD), ...Object.fromEntries(values) } };
    } catch (error) {
      if (!(error instanceof UnusableRecord)) throw error;
      const failure = { kind: 'unusableRecord', reason: error.message, status: error.status } as const;
      return { outcome: { kind: 'failed', failure } };
    }
  }

  /** Whether a range starts no command. */
  async isBlank(range: Range): Promise<boolean> {
    return lengthOf(range) <= RECORD_BYTES_MAX && (await this.#recordAt(range)) === undefined;
  }

  /** Each record's command line, or why it has none. */
  async *commandLines(): AsyncGenerator<string> {
    const input = this.#input;
    for (let start = input.header.length; start < input.source.size;) {
      const range = { start, end: await input.cutAfter(start, 1) };
      start = range.end;
      try {
        const valueOf = await this.#valuesAt(range);
        if (valueOf) yield this.#command.lineFor(valueOf);
      } catch (error) {
        if (!(error instanceof UnusableRecord)) throw error;
        yield `# line ${await input.lines.at(range.start)}: ${error.message}`;
      }
    }
  }

  /** How many records that are not blank come before an offset. */
  async countBefore(start: number): Promise<number> {
    this.#counted = this.#counted.then(async ({ end, count }) => {
      while (end < start) {
        this.#counts.set(end, count);
        const range = { start: end, end: await this.#input.cutAfter(end, 1) };
        if (!(await this.isBlank(range))) count++;
        end = range.end;
      }
      return { end, count };
    });
    const { count } = await this.#counted;
    return this.#counts.get(start) ?? count;
  }

  /** Unset for the header, and for a blank record. */
  async #valuesAt(range: Range): Promise<((placeholder: ItemPlaceholder) => string) | undefined> {
    if (range.end <= this.#input.header.length) return undefined;
    if (lengthOf(range) > RECORD_BYTES_MAX)
      throw new UnusableRecord(
        `the record is too long for an argument, at over ${formatSize(RECORD_BYTES_MAX)}`,
      );
    const record = await this.#recordAt(range);
    if (!record) return undefined;
    if (record.includes(0)) throw new UnusableRecord('the record holds a NUL byte; -0 ends a record there');
    if (this.#command.mayEvaluate && RUNS_AS_NUMBER.test(record.toString('latin1')))
      throw new UnusableRecord('the script computes, and bash could run what the record has in brackets');
    const number = this.areNumbered ? 1 + (await this.countBefore(range.start)) : 0;
    const fields =
      this.#dialect && fieldsOf(record, this.#dialect).map((field) => Buffer.from(field, 'latin1'));
    return ({ text, subject, pathPart, isArithmetic }) => {
      if (subject === '#') return String(number);
      const bytes = subject === '' ? record : (fields ?? [record])[this.#columns.get(subject) ?? 0];
      if (!bytes) throw new UnusableRecord(`the row ends before the column of ${text}`);
      const value = pathPartOf(textOfBytes(bytes), pathPart);
      if (isArithmetic && !/^\s*[-+]?\d+\s*$/.test(value))
        throw new UnusableRecord(
          `the script computes with ${text}, and ${excerpt(value)} is no whole number`,
        );
      return value;
    };
  }

  /** Without its end. Unset where it is blank, as a row of empty fields is too. */
  async #recordAt(range: Range): Promise<Buffer | undefined> {
    const { format, source } = this.#input;
    const read = await readRange(source, range);
    const whole = range.start === 0 ? withoutBom(read) : read;
    const { framing } = descriptorOf(format);
    const text = (framing?.unframe(whole) ?? whole).toString('latin1');
    const terminator = terminatorOf(format);
    const unended = text.endsWith(terminator) ? text.slice(0, text.length - terminator.length) : text;
    const isLine = terminator === '\n';
    const record = framing ? text.replace(/^[ \t\r\n]+/, '') : isLine ? unended.replace(/\r$/, '') : unended;
    const bytes = Buffer.from(record, 'latin1');
    const content = this.#dialect ? fieldsOf(bytes, this.#dialect).join('') : record;
    return (isLine ? /^[ \t\r\n]*$/ : /^\n?$/).test(content) ? undefined : bytes;
  }

  #columnOf({ text, subject }: ItemPlaceholder, names: readonly string[]): number {
    const named = indexOfName(names, subject);
    const number = /^\d+$/.test(subject) ? Number(subject) : 0;
    const [firstLine = ''] = this.#input.sample.toString('latin1').trimStart().split('\n', 1);
    const firstRow = this.#dialect ? fieldsOf(Buffer.from(firstLine, 'latin1'), this.#dialect) : [firstLine];
    const width = Math.max(names.length, firstRow.length);
    if (number >= 1 && number <= width) return number - 1;
    if (named >= 0) return named;
    const known =
      names.length > 0
        ? `are ${listed(names)}`
        : `are numbered 1 to ${width}; --separator CHAR says what parts them`;
    throw usageError(`${text} names no column of the input, whose columns ${known}`);
  }
}

/** A name such as `Price ($)` is no placeholder, and would reach the command as it was typed. */
function refuseUnwritableNames({ words }: EachCommand, names: readonly string[]): void {
  for (const [index, name] of names.entries()) {
    const text = `{${name}}`;
    if (placeholdersIn(text).length === 0 && words.some((word) => word.includes(text)))
      throw usageError(`${text} cannot be a placeholder; that column is {${index + 1}}`);
  }
}
