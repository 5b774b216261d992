import { isDeepStrictEqual } from 'node:util';
import { GangsawError } from '../../model/errors.js';
import type { Range } from '../../model/range.js';
import { excerpt } from '../../model/text.js';
import { partOf, type Readable } from '../../protocol/output-parts.js';
import type { Join, Piece } from '../format.js';
import { severalFiles } from './damaged.js';
import { MAGIC, footerOf, movedTo, type Footer, type RowGroup } from './footer.js';
import { lastSeamIn } from './seams.js';

const ARROW_SCHEMA = 'ARROW:schema';

/** Keeps every row group's bytes as they are, under one footer. One file alone stays as it is. */
export class ParquetJoin implements Join {
  /** The first that has rows. A writer that infers its types from the rows cannot tell them from none. */
  #model: Footer | undefined;
  readonly #groups: RowGroup[] = [];
  #files = 0;
  #size = 0;

  add(file: Readable): Piece[] {
    const footer = footerOf(file);
    if (this.#model?.rows && footer.rows > 0) requireAlike(this.#model, footer);
    else if (!this.#model || footer.rows > 0) this.#model = footer;
    const kept =
      this.#files === 0 ? { start: 0, end: footer.start } : { start: MAGIC.length, end: footer.dataEnd };
    if (lastSeamIn(file, { start: footer.dataEnd, end: footer.start }) !== undefined) throw severalFiles();
    for (const group of footer.groups)
      this.#groups.push(movedTo(group, this.#size + group.start - kept.start));
    this.#files++;
    this.#size += kept.end - kept.start;
    return [kept];
  }

  end(): Buffer {
    return this.#files === 1 ? this.#model!.bytes : this.#model!.bytesFor(this.#groups);
  }
}

export function filesIn(files: Readable): Range[] {
  const ranges: Range[] = [];
  for (let end = files.size; end > 0; end = ranges.at(-1)!.start) {
    const footer = footerOf(partOf(files, { start: 0, end }));
    // The footer's offsets count from its own file's start, which is at least that far before it.
    const latestStart = footer.start - footer.dataEnd;
    ranges.push({ start: lastSeamIn(files, { start: 0, end: latestStart + MAGIC.length }) ?? 0, end });
  }
  return ranges.reverse();
}

function requireAlike(one: Footer, other: Footer): void {
  const longer = one.schema.length > other.schema.length ? one : other;
  // The first element is the root, whose name means nothing.
  const differing = longer.schema.find(
    (_, at) => at > 0 && !isDeepStrictEqual(one.schema[at], other.schema[at]),
  );
  if (differing) throw new GangsawError(`their Parquet schemas differ at ${excerpt(differing.name)}`);
  const keys = [...one.keyValues.keys(), ...other.keyValues.keys()];
  const key = keys.find((name) => comparedValueOf(one, name) !== comparedValueOf(other, name));
  if (key !== undefined) throw new GangsawError(`their Parquet metadata differ under ${excerpt(key)}`);
}

/**
 * pandas notes the number of rows, and does without it where it is wrong. Arrow's schema repeats that note.
 */
function comparedValueOf({ keyValues }: Footer, key: string): string | undefined {
  if (key === ARROW_SCHEMA && keyValues.has('pandas')) return undefined;
  const value = keyValues.get(key);
  return key === 'pandas' ? value?.replace(/"stop": \d+/, '') : value;
}
