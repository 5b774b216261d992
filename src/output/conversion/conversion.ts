import { extname } from 'node:path';
import { GangsawError } from '../../model/errors.js';
import type { ContainerName } from '../../model/format.js';
import type { Table } from '../../model/table.js';
import { excerpt } from '../../model/text.js';
import type { Readable } from '../../protocol/output-parts.js';
import { MARKED_BYTES, containerShownBy } from '../../records/binary.js';
import { withoutBom } from '../../records/scanner.js';
import { containerIn } from '../container-join.js';

const START_BYTES = 64;
/** Fewer bytes may be only part of a container's mark. */
const TELLING_BYTES = 16;

/** The container that a file's name asks for. */
export function containerNamedBy(path: string): ContainerName | undefined {
  const extension = extname(path).slice(1).toLowerCase();
  return extension === 'parquet' || extension === 'bam' ? extension : undefined;
}

export interface ConvertedOutput {
  readonly container: ContainerName;
  /** False for a name that only follows the input's, and so does not ask for Parquet. */
  readonly isNamedByUser: boolean;
  readonly hasSeveralJobs: () => boolean;
}

/**
 * Makes one Parquet or BAM file of all that jobs have written to an output of such a name. That waits until
 * the output is complete, so the partial file holds just what they printed, and is resumed as any other.
 */
export class Conversion {
  readonly #output: ConvertedOutput;
  /** That of the first input which was read as rows. */
  #table: Table | undefined;

  constructor(output: ConvertedOutput) {
    this.#output = output;
  }

  noteTable(table: Table): void {
    this.#table ??= table;
  }

  /**
   * Throws for an output that starts as no Parquet can be made of, so that its job need not end first. `next`
   * is about to follow what is `written`.
   */
  requireStart(written: Readable, next: readonly Buffer[]): void {
    if (written.size >= TELLING_BYTES) return;
    const added = next.map((buffer) => buffer.subarray(0, MARKED_BYTES));
    const start = Buffer.concat([written.read(0, written.size), ...added]);
    if (start.length >= TELLING_BYTES && !containerShownBy(start)) this.#requireRows(start);
  }

  /** The bytes of the finished file. Unset where `printed` is that already. */
  async convert(printed: Readable): Promise<AsyncIterable<Buffer> | undefined> {
    const { container, isNamedByUser, hasSeveralJobs } = this.#output;
    const shown = containerIn(printed);
    if (shown)
      return hasSeveralJobs() ? (await import('./join-files.js')).joinFiles(shown, printed) : undefined;
    const start = printed.read(0, START_BYTES);
    this.#requireRows(start);
    const isWanted = isNamedByUser || (this.#table !== undefined && mayBeRows(start));
    if (container !== 'parquet' || !isWanted) return undefined;
    return (await import('./parquet-of-lines.js')).parquetOfLines(printed, this.#table);
  }

  #requireRows(start: Buffer): void {
    const { container, isNamedByUser } = this.#output;
    if (container !== 'parquet' || !isNamedByUser || mayBeRows(start)) return;
    throw new GangsawError(
      `a .parquet output takes Parquet or JSON Lines, and the command prints ${excerpt(start)}; ` +
        'print JSON Lines, or give -o a name with another ending',
    );
  }
}

function mayBeRows(start: Buffer): boolean {
  // A pretty-printed object's first line is only its brace.
  return /^\s*(\{[ \t]*["}]|\{?$)/.test(withoutBom(start).toString('latin1', 0, START_BYTES));
}
