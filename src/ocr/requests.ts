import { statSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { reasonOf } from '../model/errors.js';
import type { GangsawEvent } from '../model/events.js';
import { isUrl } from '../model/url.js';
import { IMAGE_BYTES_MAX, TOO_LARGE, type ImageRequest } from '../protocol/images.js';
import { localPathOf, type ImageList, type ListEntry } from './list.js';

/** The OCR job's real input: one line of JSON for each entry of a list. */
export class ImageRequests {
  readonly list: ImageList;
  /** Whether a file's bytes go in its request, for agents that have not got the file. */
  readonly embedsFiles: boolean;
  /** For each offset at which a request starts or ends, the number of requests before it. */
  readonly #indexAt = new Map([[0, 0]]);

  constructor(list: ImageList, embedsFiles: boolean) {
    this.list = list;
    this.embedsFiles = embedsFiles;
  }

  async *lines(): AsyncGenerator<Buffer> {
    let offset = 0;
    for (const [index, entry] of this.list.entries.entries()) {
      const line = Buffer.from(`${JSON.stringify(await this.#requestFor(entry))}\n`);
      offset += line.length;
      this.#indexAt.set(offset, index + 1);
      yield line;
    }
  }

  /** The job's events count in the requests' bytes, which no user sees. This restates one in the list's. */
  inListTerms(event: GangsawEvent): GangsawEvent {
    if (event.event === 'job-started') return { ...event, generated: undefined };
    if (event.event === 'job-ended') return { ...event, bytes: this.#listOffset(event.bytes) };
    if (!('start' in event) || event.event === 'work-reused') return event;
    const start = this.#listOffset(event.start);
    if (event.event === 'resplit') return { ...event, start, end: this.#listOffset(event.end) };
    const end = event.end === null ? null : this.#listOffset(event.end);
    return { ...event, start, end, line: this.#entryAt(event.start)?.line };
  }

  #entryAt(offset: number): ListEntry | undefined {
    const index = this.#indexAt.get(offset);
    return index === undefined ? undefined : this.list.entries[index];
  }

  /** The first entry's range takes in the blank lines above it, and each other's those below it. */
  #listOffset(offset: number): number {
    if (offset === 0) return 0;
    let index = this.#indexAt.get(offset);
    // The bytes of a job that stopped part way are a sum of scattered requests, and need not end on one.
    index ??= [...this.#indexAt.keys()].findLastIndex((boundary) => boundary < offset);
    return this.list.entries[index]?.start ?? this.list.size;
  }

  async #requestFor(entry: ListEntry): Promise<ImageRequest> {
    const { source } = entry;
    if (isUrl(source)) return { source };
    const path = localPathOf(entry, this.list);
    if (path === undefined) return { source, error: 'only http and https URLs can be fetched' };
    try {
      const stats = statSync(path);
      if (!stats.isFile()) return { source, error: 'it is not a file' };
      if (stats.size > IMAGE_BYTES_MAX) return { source, error: TOO_LARGE };
      return { source, path, data: this.embedsFiles ? await readFile(path, 'base64') : undefined };
    } catch (error) {
      return { source, error: reasonOf(error) };
    }
  }
}
