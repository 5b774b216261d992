// Stored works, by how their bytes begin. A work's label holds all that is needed, so no file is read for
// this.
import { crc32 } from '../model/crc.js';
import type { Item } from './item.js';

/** A work's anchor is the CRC of its first bytes: as many as the largest power of two allows, up to this. */
export const ANCHOR_BYTES_MAX = 1024;
const LINE_SAMPLES = 12;
const WORK_LABEL = /^work-(\d+)-(\d+)-(\d+)-(\w+)$/;

export interface StoredWork extends Item {
  /** Of its input. */
  readonly length: number;
  readonly anchor: number;
  readonly lineKey: number;
  /** Stands for all else that its output depends on, such as the header in front of it. */
  readonly kind: string;
}

/**
 * `start` has a work's first `ANCHOR_BYTES_MAX`, or all of it. `lineEnd` is the byte that ends its records.
 */
export function workLabelOf(start: Buffer, length: number, lineEnd: number, kind: string): string {
  const anchor = crc32(start.subarray(0, anchorBytesOf(length)));
  const lineKey = lineKeyOf(start, 0, start.indexOf(lineEnd) + 1 || start.length);
  return `work-${length}-${anchor}-${lineKey}-${kind}`;
}

export function storedWorkOf(item: Item): StoredWork | undefined {
  const [, length, anchor, lineKey, kind] = WORK_LABEL.exec(item.label) ?? [];
  if (kind === undefined) return undefined;
  return { length: Number(length), anchor: Number(anchor), lineKey: Number(lineKey), kind, ...item };
}

/** Costs the same for any line, so that every line of an input can be looked up. It fits a small integer. */
export function lineKeyOf(bytes: Buffer, start: number, end: number): number {
  const length = Math.min(end - start, ANCHOR_BYTES_MAX);
  let key = length;
  for (let sample = 0; sample < LINE_SAMPLES; sample++)
    key = Math.imul(key, 31) + (bytes[start + (((sample * length) / LINE_SAMPLES) | 0)] ?? 0);
  return key & 0x3fffffff;
}

function anchorBytesOf(length: number): number {
  return length === 0 ? 0 : 2 ** (31 - Math.clz32(Math.min(length, ANCHOR_BYTES_MAX)));
}

export class WorkIndex {
  readonly #byAnchor = new Map<number, Map<string, StoredWork>>();
  /** The lengths of the anchors: of the works with each first line, and of all. */
  readonly #anchorBytesByLine = new Map<number, Set<number>>();
  readonly #anchorBytes = new Set<number>();

  get isEmpty(): boolean {
    return this.#byAnchor.size === 0;
  }

  add(work: StoredWork): void {
    const { id, anchor, lineKey, length } = work;
    this.#byAnchor.set(anchor, (this.#byAnchor.get(anchor) ?? new Map<string, StoredWork>()).set(id, work));
    const ofLine = this.#anchorBytesByLine.get(lineKey) ?? new Set();
    this.#anchorBytesByLine.set(lineKey, ofLine.add(anchorBytesOf(length)));
    this.#anchorBytes.add(anchorBytesOf(length));
  }

  hasLine(lineKey: number): boolean {
    return this.#anchorBytesByLine.has(lineKey);
  }

  /** The works that begin as these bytes do, the longest first. A `lineKey` saves time. */
  beginningAs(bytes: Buffer, lineKey?: number): StoredWork[] {
    const sizes = lineKey === undefined ? this.#anchorBytes : (this.#anchorBytesByLine.get(lineKey) ?? []);
    const works = [...sizes].flatMap((size) => {
      const alike = size <= bytes.length ? this.#byAnchor.get(crc32(bytes.subarray(0, size))) : undefined;
      return [...(alike?.values() ?? [])].filter(({ length }) => anchorBytesOf(length) === size);
    });
    return works.sort((one, other) => other.length - one.length);
  }
}
