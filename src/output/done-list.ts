import { closeSync, fdatasyncSync, ftruncateSync, readFileSync } from 'node:fs';
import { GangsawError, usageError } from '../model/errors.js';
import { writeAllSync } from '../posix/descriptor.js';
import { entryLine, firstLine, readJournal, type JournalKind } from '../protocol/journal-lines.js';
import { explaining } from './explaining.js';
import { openLocked } from './lock.js';

/** The file is rewritten once it has more than this many entries for each name. */
const ENTRIES_PER_NAME_MAX = 4;

/** A journal that lists which of a flow's jobs, or of a watched directory's files, are done. */
export class DoneList<Entry extends { readonly name: string }> {
  readonly #path: string;
  readonly #fd: number;
  readonly #done = new Map<string, Entry>();

  /** Unless `resumes`, what the file held is forgotten. */
  constructor(path: string, kind: JournalKind, resumes: boolean) {
    this.#path = path;
    const fd = explaining(`cannot write ${this.#path}`, () => openLocked(path));
    if (fd === undefined) throw new GangsawError(`another run is using ${path}`);
    this.#fd = fd;
    const content = resumes ? readFileSync(fd) : Buffer.alloc(0);
    const read = readJournal<Entry>(kind, content);
    if (read.kind === 'foreign' || read.kind === 'unknownVersion') {
      closeSync(fd);
      throw usageError(`${path} is not a journal that this gangsaw can read; remove it to start over`);
    }
    const entries = read.kind === 'read' ? read.entries : [];
    for (const entry of entries) this.#done.set(entry.name, entry);
    explaining(`cannot write ${this.#path}`, () => {
      // Rewriting the file could lose entries to a crash, so that waits until most of them are outdated.
      if (read.kind === 'read' && entries.length <= ENTRIES_PER_NAME_MAX * this.#done.size) {
        const isTorn = read.bytes < content.length;
        if (isTorn) ftruncateSync(fd, read.bytes);
        return;
      }
      ftruncateSync(fd, 0);
      const lines = [...this.#done.values()].map(entryLine);
      writeAllSync(fd, Buffer.concat([firstLine(kind), ...lines]));
    });
  }

  get size(): number {
    return this.#done.size;
  }

  /** The latest entry for each name. */
  values(): Iterable<Entry> {
    return this.#done.values();
  }

  get(name: string): Entry | undefined {
    return this.#done.get(name);
  }

  add(entry: Entry): void {
    this.#done.set(entry.name, entry);
    explaining(`cannot write ${this.#path}`, () => writeAllSync(this.#fd, entryLine(entry)));
  }

  close(): void {
    explaining(`cannot write ${this.#path}`, () => fdatasyncSync(this.#fd));
    closeSync(this.#fd);
  }
}
