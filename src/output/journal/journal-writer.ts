import { fdatasync } from 'node:fs';
import { promisify } from 'node:util';
import { explain, type GangsawError } from '../../model/errors.js';
import { writeAllSync } from '../../posix/descriptor.js';
import type { DoneRange, HeldBytes, JournalEntry, Prefix, Released } from '../../protocol/journal-entries.js';
import { entryLine } from '../../protocol/journal-lines.js';
import type { HeldFile } from './held-file.js';
import { Notes } from './notes.js';
import type { PartialFile } from './partial-file.js';

/** With the time of the sync itself, this delay bounds the finished work that a crash can lose. */
const SYNC_DELAY_MS = 300;

const syncData = promisify(fdatasync);

export interface JournalFiles {
  /** The output's path as the user gave it, for messages. */
  readonly outputName: string;
  readonly journalFd: number;
  readonly partial: PartialFile;
  readonly held: HeldFile;
}

/**
 * Appends entries to the journal file in batches, each only after the bytes that it describes are on disk.
 */
export class JournalWriter {
  /** Whether this run has held or written any work. */
  hasProgress = false;
  /** Once set, nothing more is recorded as written, so a resumed run writes it again from the held file. */
  keepsWorksHeld = false;
  readonly files: JournalFiles;
  readonly notes: Notes;
  #entries: JournalEntry[] = [];
  /** What each job has written since the last sync, by job index. All of it goes into one `written` entry. */
  readonly #released = new Map<number, Released>();
  /**
   * The partial file as it was after the last whole work. The file itself may be in the middle of the next.
   */
  #written: Prefix;
  readonly #beforeSync = new Set<() => void>();
  #freeAfterSync: HeldBytes[] = [];
  #timer: NodeJS.Timeout | undefined;
  #syncing: Promise<void> = Promise.resolve();
  #isStopped = false;
  #error: GangsawError | undefined;

  constructor(files: JournalFiles, earlierNotes: ReadonlyMap<string, unknown>) {
    this.files = files;
    this.notes = new Notes(earlierNotes, (entry) => this.add(entry));
    this.#written = files.partial.written;
  }

  /** Queues an entry for the next sync, but does not ask for a sync. */
  add(entry: JournalEntry): void {
    this.#entries.push(entry);
    if (entry.kind === 'held') this.hasProgress = true;
  }

  /** Records that the partial file now ends with the output of these ranges, and asks for a sync. */
  addWritten(job: number, ranges: readonly DoneRange[], detail: Pick<Released, 'memo' | 'counts'>): void {
    const released = this.#released.get(job) ?? { job, ranges: [] };
    Object.assign(released, detail);
    for (const range of ranges) appendRange(released.ranges, range);
    this.#released.set(job, released);
    this.#written = this.files.partial.written;
    this.hasProgress = true;
    this.syncSoon();
  }

  /** Records that the job's works are dropped. With `start`, the partial file is to be cut back to that. */
  addStartOver(job: number, start: Prefix | undefined): void {
    this.#entries = this.#takeEntries();
    // Where no work is recorded as written, a resume cuts the file back further in any case.
    const recordedStart = this.keepsWorksHeld ? undefined : start;
    this.#entries.push({ kind: 'startedOver', job, start: recordedStart });
    this.#written = recordedStart ?? this.#written;
  }

  syncSoon(): void {
    if (this.#timer || this.#isStopped) return;
    const syncAfterPrevious = (): void => {
      this.#syncing = this.#syncing.then(() => {
        this.#timer = undefined;
        return this.#sync();
      });
    };
    this.#timer = setTimeout(syncAfterPrevious, SYNC_DELAY_MS).unref();
  }

  /** Resolves once every entry so far is on disk. */
  async syncNow(): Promise<void> {
    this.#syncing = this.#syncing.then(() => this.#sync());
    await this.#syncing;
    this.throwIfBroken();
  }

  /** Asks for a sync, and calls `action` just before it: once, however often it was given. */
  beforeNextSync(action: () => void): void {
    this.#beforeSync.add(action);
    this.syncSoon();
  }

  freeAfterNextSync(held: HeldBytes): void {
    this.#freeAfterSync.push(held);
  }

  throwIfBroken(): void {
    if (this.#error) throw this.#error;
  }

  /** Ends the journalling. With `syncFirst`, the entries that are still queued are written. */
  async stop(syncFirst: boolean): Promise<void> {
    this.#isStopped = true;
    clearTimeout(this.#timer);
    await this.#syncing;
    if (syncFirst) await this.#sync();
  }

  /** Never rejects: a failure is kept for `throwIfBroken`. */
  async #sync(): Promise<void> {
    // After a failed append or sync, no entry that follows could be trusted.
    if (this.#error) return;
    const { outputName, journalFd, partial, held } = this.files;
    try {
      for (const action of this.#beforeSync) action();
      this.#beforeSync.clear();
      const entries = this.#takeEntries();
      if (entries.length === 0) return;
      const toFree = this.#freeAfterSync;
      this.#freeAfterSync = [];
      const dataFds = held.fd === undefined ? [partial.fd] : [partial.fd, held.fd];
      await Promise.all(dataFds.map((fd) => syncData(fd)));
      writeAllSync(journalFd, Buffer.concat(entries.map(entryLine)));
      await syncData(journalFd);
      for (const bytes of toFree) held.free(bytes);
    } catch (error) {
      this.#error = explain(`cannot write the journal of ${outputName}`, error);
    }
  }

  #takeEntries(): JournalEntry[] {
    const entries = this.#entries;
    this.#entries = [];
    const released = [...this.#released.values()];
    this.#released.clear();
    if (released.length > 0) entries.push({ kind: 'written', ...this.#written, released });
    return entries;
  }
}

/** Extends the last range where the new one carries straight on from it, which keeps the journal short. */
function appendRange(ranges: DoneRange[], { start, end, noResult }: DoneRange): void {
  const last = ranges.at(-1);
  if (last?.end === start && last.noResult === noResult) ranges[ranges.length - 1] = { ...last, end };
  else ranges.push({ start, end, noResult });
}
