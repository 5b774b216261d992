// Finds stored works in a new input, wherever they lie now. As rsync does with blocks, it looks each line's
// start up in an index, and believes only the digest of all of a work's bytes.
import { createHash } from 'node:crypto';
import type { Input } from '../input/input.js';
import { chunksOf, readRange } from '../input/read.js';
import { PRODUCER_WAIT_MS } from '../input/read-start.js';
import { MiB } from '../model/limits.js';
import { lengthOf, type Range } from '../model/range.js';
import { inTime, nextTurn } from '../model/time.js';
import { terminatorOf } from '../records/formats.js';
import { LF } from '../records/scanner.js';
import { idOf, type Item } from './item.js';
import { ANCHOR_BYTES_MAX, lineKeyOf, workLabelOf, type StoredWork, type WorkIndex } from './work-index.js';

const CHUNK_BYTES = MiB;
/**
 * In an input that repeats itself, a work may seem to begin at every line, and a small one may really do so.
 */
const TRIES_MAX = { missesInSearch: 3, misses: 100, uses: 100 };

export interface Hit {
  readonly range: Range;
  readonly work: StoredWork;
}

export interface HitFinderOptions {
  readonly input: Input;
  readonly index: WorkIndex;
  /** The kind of a work that starts here. */
  readonly kindAt: (start: number) => Promise<string>;
  /** Whether all else that the work needs is as it was. */
  readonly isCurrent: (work: StoredWork) => Promise<boolean>;
}

export class HitFinder {
  readonly #options: HitFinderOptions;
  readonly #lineEnd: number;
  /** Found and not yet taken, by their starts. */
  readonly #hits = new Map<number, Hit>();
  readonly #tries = new Map<StoredWork, { misses: number; uses: number }>();
  /** Buffers that no digest is using. */
  readonly #spare: Buffer[] = [];
  #scannedTo = 0;

  constructor(options: HitFinderOptions) {
    this.#options = options;
    this.#lineEnd = Buffer.from(terminatorOf(options.input.format), 'latin1').at(-1) ?? LF;
  }

  /** The item that a work on this range is stored as. */
  async itemOf(range: Range, parent: string): Promise<Item> {
    const kind = await this.#options.kindAt(range.start);
    const start = await this.#startOf(range);
    const label = workLabelOf(start, lengthOf(range), this.#lineEnd, kind);
    return { id: idOf(parent, kind, await this.#digestOf(range)), parent, label };
  }

  /** The longest hit that starts where `room` does, and lies in it. With `isExact`, it must fill that. */
  async at(room: Range, isExact: boolean): Promise<Hit | undefined> {
    const { input, index } = this.#options;
    const known = this.#hits.get(room.start);
    if (known && (isExact ? known.range.end === room.end : known.range.end <= room.end)) return known;
    if (index.isEmpty) return undefined;
    await this.#awaitBytes(Math.min(room.end, room.start + ANCHOR_BYTES_MAX));
    const works = index.beginningAs(await this.#startOf(room));
    const end = Math.min(room.end, input.source.size);
    const fits = ({ length }: StoredWork): boolean =>
      isExact ? end === Infinity || room.start + length === end : length > 0;
    return this.#confirm(works.filter(fits), room, isExact);
  }

  /** The first hit that starts inside `searched`, past its start, and ends by `limit`. */
  async after(searched: Range, limit: number): Promise<Hit | undefined> {
    const { input, index } = this.#options;
    if (index.isEmpty) return undefined;
    await this.#awaitBytes(Math.min(limit, searched.end + ANCHOR_BYTES_MAX));
    for (
      let offset = Math.max(searched.start, this.#scannedTo);
      offset < searched.end;
      offset += CHUNK_BYTES
    ) {
      const length = Math.min(CHUNK_BYTES, searched.end - offset);
      const bytes = await readRange(input.source, { start: offset, end: offset + length + ANCHOR_BYTES_MAX });
      for (const { position, works } of this.#candidatesIn(bytes, length)) {
        const start = offset + position;
        if (start >= searched.end || (await input.cutter.next(searched.start, start, limit)) !== start)
          continue;
        const hit = await this.#confirm(works, { start, end: limit }, false);
        if (hit) return hit;
      }
      this.#scannedTo = offset + length;
      await nextTurn();
    }
    return undefined;
  }

  /** The hit has been used. One that was `lost` is not offered again. */
  take({ range, work }: Hit, isLost: boolean): void {
    this.#hits.delete(range.start);
    this.#triesOf(work).uses += isLost ? Infinity : 1;
  }

  /** Each line that starts after one of the first `length` bytes, and that unused works begin with. */
  *#candidatesIn(bytes: Buffer, length: number): Generator<{ position: number; works: StoredWork[] }> {
    const { index } = this.#options;
    const isUntried = (work: StoredWork): boolean => {
      const tries = this.#tries.get(work);
      return !tries || (tries.uses === 0 && tries.misses < TRIES_MAX.missesInSearch);
    };
    for (let position = bytes.indexOf(this.#lineEnd) + 1; position > 0 && position <= length;) {
      const next = bytes.indexOf(this.#lineEnd, position) + 1;
      const lineKey = lineKeyOf(bytes, position, next || bytes.length);
      if (index.hasLine(lineKey)) {
        const works = index.beginningAs(bytes.subarray(position), lineKey).filter(isUntried);
        if (works.length > 0) yield { position, works };
      }
      position = next;
    }
  }

  async #confirm(works: readonly StoredWork[], room: Range, isExact: boolean): Promise<Hit | undefined> {
    const { kindAt, isCurrent } = this.#options;
    if (works.length === 0) return undefined;
    const kind = await kindAt(room.start);
    for (const work of works) {
      const tries = this.#triesOf(work);
      if (tries.uses >= TRIES_MAX.uses || tries.misses >= TRIES_MAX.misses) continue;
      const range = { start: room.start, end: room.start + work.length };
      const isPossible =
        work.kind === kind && (await isCurrent(work)) && (await this.#isWork(range, room, isExact));
      if (isPossible && idOf(work.parent, kind, await this.#digestOf(range)) === work.id) {
        this.#hits.set(range.start, { range, work });
        return { range, work };
      }
      tries.misses++;
    }
    return undefined;
  }

  /** Whether the input has all of the range, and may be cut at its end. A last record may have grown. */
  async #isWork({ start, end }: Range, room: Range, isExact: boolean): Promise<boolean> {
    const { source, cutter, header } = this.#options.input;
    if (end > room.end) return false;
    await source.reach(room.end === end ? end : end + 1);
    const roomEnd = Math.min(room.end, source.size);
    if (isExact || end >= roomEnd) return end === roomEnd;
    return end > header.length && (await cutter.next(start, end, roomEnd)) === end;
  }

  #triesOf(work: StoredWork): { misses: number; uses: number } {
    const tries = this.#tries.get(work) ?? { misses: 0, uses: 0 };
    this.#tries.set(work, tries);
    return tries;
  }

  /** A pipe that has fallen silent is not waited for. */
  async #awaitBytes(end: number): Promise<void> {
    const { source } = this.#options.input;
    if (source.available >= Math.min(end, source.size)) return;
    if (source.isCompressedFile) return source.reach(end);
    await inTime(PRODUCER_WAIT_MS, source.reach(end));
  }

  #startOf({ start, end }: Range): Promise<Buffer> {
    return readRange(this.#options.input.source, { start, end: Math.min(end, start + ANCHOR_BYTES_MAX) });
  }

  async #digestOf(range: Range): Promise<string> {
    const hash = createHash('sha256');
    const buffer = this.#spare.pop() ?? Buffer.allocUnsafeSlow(CHUNK_BYTES);
    for await (const chunk of chunksOf(this.#options.input.source, range, buffer)) {
      hash.update(chunk);
      // The workers' pipes must be kept full meanwhile.
      if (chunk.length === CHUNK_BYTES) await nextTurn();
    }
    this.#spare.push(buffer);
    return hash.digest('hex');
  }
}
