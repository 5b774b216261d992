import {
  accessSync,
  closeSync,
  constants,
  existsSync,
  fstatSync,
  ftruncateSync,
  openSync,
  readFileSync,
  renameSync,
  rmSync,
} from 'node:fs';
import { relative } from 'node:path';
import { renameProofStampOf } from '../../input/changes/stamps.js';
import { GangsawError, explain, reasonOf } from '../../model/errors.js';
import type { FileState } from '../../model/file-state.js';
import type { Table } from '../../model/table.js';
import { keepSpare, writeAllSync } from '../../posix/descriptor.js';
import type { Guard } from '../../posix/processes/guard.js';
import { replay, type Prefix } from '../../protocol/journal-entries.js';
import { firstLine } from '../../protocol/journal-lines.js';
import { explaining } from '../explaining.js';
import { HeldFile } from '../journal/held-file.js';
import { Journal } from '../journal/journal.js';
import { PartialFile } from '../journal/partial-file.js';
import { readResumePoint, type ResumedOutput, type ResumePoint } from '../journal/resume.js';
import { openLocked } from '../lock.js';
import type { PackingSinkOptions } from '../packing/packing-sink.js';
import { removeSideFiles } from '../partial-run.js';
import { sideFiles, type SideFiles } from '../paths.js';
import type { S3Output } from '../s3/upload.js';
import type { SpoolStore } from '../spool.js';
import { readableAt, withFinishedFile, type FinishedFile, type Finishing } from './finished-file.js';
import { prepareToReplace, syncDirectoryOf } from './replace-file.js';
import type { Sink, SinkEnd } from './sink.js';
import { TargetCheck } from './target-check.js';

const { O_CREAT, O_EXCL, O_RDWR, W_OK } = constants;
/**
 * A sink is not opened this close to the limit on descriptors, which are left for the jobs already running.
 */
const SPARE_DESCRIPTORS = 17;

export interface FileSinkOptions
  extends Pick<ResumedOutput, 'restartsIfChanged'>, Pick<Finishing, 'conversion' | 'signal'> {
  readonly resume: boolean;
  /** A job may be resumed though its script or module was edited. */
  readonly allowChanged: boolean;
  readonly store: SpoolStore;
  /** These two are for an upgrade, which may have to read an input or pack the partial file. */
  readonly guard: Guard;
  readonly packing?: PackingSinkOptions;
  /** Set where the target only stands in for an object on S3. */
  readonly remote?: S3Output;
  readonly notice: (text: string) => void;
}

interface OpenSideFiles {
  readonly partial: PartialFile;
  readonly held: HeldFile;
  readonly journal: Journal;
}

/**
 * A file that appears, or is replaced, only when it is complete. Until then the output grows in side files.
 */
export class FileSink implements Sink {
  readonly resumed: ReadonlyMap<string, unknown> | undefined;
  readonly #name: string;
  readonly #target: string;
  readonly #options: FileSinkOptions;
  readonly #targetCheck: TargetCheck;
  readonly #paths: SideFiles;
  /** The lock on this descriptor keeps other runs away from all the side files. */
  readonly #journalFd: number;
  /**
   * Unset while an earlier run's side files are untouched. They are dropped only when a job needs the sink.
   */
  #files: OpenSideFiles | undefined;
  #onStamp: ((stamp: string) => void) | undefined;

  /** `name` is the path that the user gave, and `target` is that path with its links followed. */
  constructor(name: string, target: string, options: FileSinkOptions) {
    this.#name = name;
    this.#target = target;
    this.#options = options;
    this.#targetCheck = new TargetCheck(target);
    this.#paths = sideFiles(target);
    if (existsSync(target)) accessSync(target, W_OK);
    const journalFd = openLocked(this.#paths.journal);
    if (journalFd === undefined) throw new GangsawError(`cannot write ${name}: another run is writing it`);
    this.#journalFd = journalFd;
    try {
      keepSpare(journalFd, SPARE_DESCRIPTORS);
      const output = { ...options, name, partialPath: this.#paths.partial };
      const resumePoint = options.resume ? readResumePoint(readFileSync(journalFd), output) : undefined;
      if (resumePoint && resumePoint.state.written.bytes > 0) this.resumed = resumePoint.state.notes;
      if (resumePoint) this.#files = this.#openSideFiles(resumePoint);
      else if (!this.#hasEarlierSideFiles()) this.#files = this.#openSideFiles(this.#startOver());
    } catch (error) {
      this.#removeJournalIfEmpty();
      closeSync(journalFd);
      throw error;
    }
  }

  journal(): Journal {
    return this.#begin().journal;
  }

  async write(buffers: readonly Buffer[]): Promise<void> {
    const { journal, partial } = this.#begin();
    journal.writer.throwIfBroken();
    this.#options.conversion?.requireStart(readableAt(partial.fd), buffers);
    try {
      await partial.append(buffers);
    } catch (error) {
      throw explain(`cannot write ${this.#name}`, error);
    }
  }

  async mark(): Promise<Prefix> {
    return this.#begin().partial.written;
  }

  async cutBack(mark: Prefix): Promise<void> {
    const { journal, partial } = this.#begin();
    await journal.writer.syncNow();
    explaining(`cannot write ${this.#name}`, () => partial.cutBack(mark));
  }

  noteInput(input: FileState): void {
    this.#targetCheck.noteInput(input);
  }

  noteTable(table: Table): void {
    this.#options.conversion?.noteTable(table);
  }

  onStamp(action: (stamp: string) => void): void {
    this.#onStamp = action;
  }

  async close(end: SinkEnd, trailer?: Buffer): Promise<void> {
    try {
      if (this.#files || end === 'complete') await this.#settle(this.#begin(), end, trailer);
      else this.#keepEarlierRun(end);
    } catch (error) {
      throw explain(`cannot write ${this.#name}`, error);
    } finally {
      this.#files?.held.close();
      this.#files?.partial.close();
      closeSync(this.#journalFd);
    }
  }

  /** Returns the open side files, after starting over if that was put off. */
  #begin(): OpenSideFiles {
    this.#files ??= explaining(`cannot write ${this.#name}`, () => this.#openSideFiles(this.#startOver()));
    return this.#files;
  }

  #hasEarlierSideFiles(): boolean {
    const { partial, held } = this.#paths;
    return existsSync(partial) || existsSync(held) || fstatSync(this.#journalFd).size > 0;
  }

  #keepEarlierRun(end: SinkEnd): void {
    this.#removeJournalIfEmpty();
    if (end === 'unused')
      this.#options.notice(
        `${this.#name} and its partial run are kept as they were, since no input was given`,
      );
  }

  /** Taking the lock creates the journal if there is none. */
  #removeJournalIfEmpty(): void {
    if (fstatSync(this.#journalFd).size === 0) rmSync(this.#paths.journal, { force: true });
  }

  /** Replaces the target, keeps the side files for a resume, or removes them, as `end` requires. */
  async #settle(
    { journal, partial }: OpenSideFiles,
    end: SinkEnd,
    trailer: Buffer | undefined,
  ): Promise<void> {
    const { notice, conversion, remote } = this.#options;
    // A resume may also have only the conversion or the upload left to do.
    await journal.writer.stop(end === 'resumable' || (conversion ?? remote) !== undefined);
    const hasOutput = partial.written.bytes > 0;
    if (end === 'resumable' && (journal.hasProgress || hasOutput)) {
      const where = hasOutput ? `. The output so far is in ${relative('.', this.#paths.partial)}` : '';
      const place = remote ? 'on this host' : 'beside it';
      const kept = journal.hasReadPipe ? '' : `; what is done so far is kept ${place}, for --resume`;
      if (!journal.wasRefused) notice(`${this.#name} is not written${kept}${where}`);
      return;
    }
    if (end === 'complete' || end === 'unused') {
      journal.writer.throwIfBroken();
      journal.refuseMissingJobs();
      const keepsTarget = end === 'unused' && (remote !== undefined || existsSync(this.#target));
      if (keepsTarget) notice(`${this.#name} is kept as it was, since no input was given`);
      else await this.#complete(partial, trailer);
    }
    removeSideFiles(this.#paths);
  }

  /** Drops what an earlier run left, and makes an empty partial file and journal. */
  #startOver(): ResumePoint {
    const { partial, held, plain, converted } = this.#paths;
    const { resume, notice } = this.#options;
    if (!resume && existsSync(partial))
      notice(`${this.#name}: starting over; --resume would have carried on from the partial run found here`);
    ftruncateSync(this.#journalFd, 0);
    for (const path of [partial, held, plain, converted]) rmSync(path, { force: true });
    // The target may be private, and its mode is copied only at the end.
    const mode = existsSync(this.#target) ? 0o600 : 0o666;
    closeSync(openSync(partial, O_RDWR | O_CREAT | O_EXCL, mode));
    const line = firstLine('gangsaw-journal');
    writeAllSync(this.#journalFd, line);
    return { state: replay([]), journalBytes: line.length };
  }

  #openSideFiles({ state, journalBytes }: ResumePoint): OpenSideFiles {
    const journalFd = this.#journalFd;
    ftruncateSync(journalFd, journalBytes);
    const partial = new PartialFile(this.#paths.partial, state.written);
    const held = new HeldFile(this.#paths.held, this.#options.store);
    try {
      const files = { outputName: this.#name, journalFd, partial, held };
      return { partial, held, journal: new Journal(files, state, this.#options.allowChanged) };
    } catch (error) {
      held.close();
      partial.close();
      throw error;
    }
  }

  async #complete(partial: PartialFile, trailer: Buffer | undefined): Promise<void> {
    if (trailer) await partial.append([trailer]);
    const finishing = { name: this.#name, paths: this.#paths, ...this.#options };
    const { remote } = this.#options;
    await withFinishedFile(partial.fd, finishing, (file) =>
      remote ? this.#upload(remote, file) : this.#replaceTarget(file),
    );
  }

  async #upload(remote: S3Output, { fd }: FinishedFile): Promise<void> {
    const etag = await remote.upload(readableAt(fd), this.#paths.upload).catch((error: unknown) => {
      const kept = `The output is kept in ${this.#paths.partial}, for --resume`;
      throw new GangsawError(`cannot write ${this.#name}: ${reasonOf(error)}. ${kept}`);
    });
    if (etag !== undefined) this.#onStamp?.(etag);
  }

  async #replaceTarget({ path, fd }: FinishedFile): Promise<void> {
    await prepareToReplace(fd, this.#target);
    const reason = this.#targetCheck.reasonNotToReplace();
    if (reason !== undefined)
      throw new GangsawError(
        `${this.#name} is not replaced: ${reason}. The output is in ${this.#paths.partial}`,
      );
    this.#onStamp?.(renameProofStampOf(fstatSync(fd, { bigint: true })));
    renameSync(path, this.#target);
    await syncDirectoryOf(this.#target);
  }
}
