import {
  accessSync,
  closeSync,
  constants,
  existsSync,
  fchmodSync,
  fchownSync,
  fstatSync,
  fsync,
  ftruncateSync,
  openSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
} from 'node:fs';
import { dirname } from 'node:path';
import { promisify } from 'node:util';
import { crc32 } from 'node:zlib';
import { GangsawError, explain } from '../model/errors.js';
import type { FileState } from '../model/file-state.js';
import { BlockFile } from '../posix/block-file.js';
import { keepSpare, writeAll, writeAllSync } from '../posix/descriptor.js';
import { replay, type Past, type Written } from '../protocol/journal-entries.js';
import { firstLine } from '../protocol/journal-lines.js';
import { Journal } from './journal.js';
import { openLocked } from './lock.js';
import type { Output, OutputEnd } from './output.js';
import { resolveTarget, sideFiles } from './paths.js';
import { readPast } from './resume.js';
import type { SpoolStore } from './spool.js';
import { TargetCheck } from './target-check.js';

const { O_APPEND, O_CREAT, O_EXCL, O_NOFOLLOW, O_RDWR, W_OK } = constants;
const SPARE_DESCRIPTORS = 17;

export interface FileOutputOptions {
  readonly resume: boolean;
  readonly allowChanged: boolean;
  readonly store: SpoolStore;
  readonly notice: (text: string) => void;
  /** An input's version now, for comparing with the journal's. */
  readonly versionAt: (path: string) => string | undefined;
}

/** Whether a run that has ended left something here to resume. */
export function hasPartialRun(path: string): boolean {
  try {
    const { journal, partial } = sideFiles(resolveTarget(path));
    const fd = existsSync(partial) && existsSync(journal) ? openLocked(journal) : undefined;
    if (fd !== undefined) closeSync(fd);
    return fd !== undefined;
  } catch {
    return false;
  }
}

/** A file that appears, or is replaced, only when it is complete. Until then it grows beside its place, with a journal. */
export class FileOutput implements Output {
  readonly journal: Journal;
  readonly #name: string;
  readonly #target: string;
  readonly #targetCheck: TargetCheck;
  readonly #notice: (text: string) => void;
  readonly #paths: ReturnType<typeof sideFiles>;
  readonly #fds: number[] = [];
  readonly #partialFd: number;
  readonly #held: BlockFile;
  #written: Written;

  /** `target` is where `name` leads. */
  constructor(name: string, target: string, options: FileOutputOptions) {
    this.#name = name;
    this.#notice = options.notice;
    this.#target = target;
    this.#targetCheck = new TargetCheck(target);
    const paths = (this.#paths = sideFiles(target));
    if (existsSync(target)) accessSync(target, W_OK);
    const journalFd = openLocked(paths.journal);
    if (journalFd === undefined) throw new GangsawError(`cannot write ${name}: another run is writing it`);
    this.#fds.push(journalFd);
    try {
      keepSpare(journalFd, SPARE_DESCRIPTORS);
      const past =
        (options.resume
          ? readPast(name, readFileSync(journalFd), paths.partial, options.versionAt)
          : undefined) ?? this.#startOver(journalFd, options);
      this.#partialFd = openSync(paths.partial, O_RDWR | O_APPEND | O_NOFOLLOW);
      this.#fds.push(this.#partialFd);
      ftruncateSync(journalFd, past.journalBytes);
      ftruncateSync(this.#partialFd, past.written.bytes);
      this.#written = { bytes: past.written.bytes, crc: past.written.crc };
      this.#held = new BlockFile(paths.held, () =>
        openSync(paths.held, O_RDWR | O_CREAT | O_NOFOLLOW, 0o600),
      );
      this.journal = new Journal(
        { name, journalFd, partialFd: this.#partialFd, held: this.#held, written: () => this.#written },
        past,
        options,
      );
    } catch (error) {
      if (fstatSync(journalFd).size === 0) this.#removeSideFiles();
      this.#fds.forEach((fd) => closeSync(fd));
      throw error;
    }
  }

  async write(buffers: readonly Buffer[]): Promise<void> {
    this.journal.throwIfBroken();
    let { bytes, crc } = this.#written;
    const writing = writeAll(this.#partialFd, buffers);
    for (const buffer of buffers)
      if (buffer.length > 0) [bytes, crc] = [bytes + buffer.length, crc32(buffer, crc)];
    await writing.catch((error: unknown) => {
      throw explain(`cannot write ${this.#name}`, error);
    });
    this.#written = { bytes, crc };
  }

  noteInput(input: FileState): void {
    this.#targetCheck.noteInput(input);
  }

  async close(state: OutputEnd): Promise<void> {
    try {
      await this.journal.stop(state === 'resumable');
      if (state === 'complete' || state === 'unused') this.journal.checkAllCame();
      if (state === 'unused' && existsSync(this.#target))
        this.#notice(`${this.#name} is kept as it was, since no input was given`);
      else if (state === 'complete' || state === 'unused') await this.#replaceTarget();
      if (state !== 'resumable' || !this.journal.hasProgress) this.#removeSideFiles();
      else if (!this.journal.wasRefused)
        this.#notice(`${this.#name} is not written; what is done so far is kept beside it, for --resume`);
    } catch (error) {
      throw explain(`cannot write ${this.#name}`, error);
    } finally {
      this.#held.close();
      this.#fds.forEach((fd) => closeSync(fd));
    }
  }

  #startOver(journalFd: number, options: FileOutputOptions): Past & { journalBytes: number } {
    const { partial, held } = this.#paths;
    if (!options.resume && existsSync(partial))
      options.notice(
        `${this.#name}: starting over; --resume would have carried on from the partial run found here`,
      );
    ftruncateSync(journalFd, 0);
    for (const path of [partial, held]) rmSync(path, { force: true });
    // A private file's contents must not be readable while they are on their way.
    closeSync(openSync(partial, O_RDWR | O_CREAT | O_EXCL, existsSync(this.#target) ? 0o600 : 0o666));
    const first = firstLine('gangsaw-journal');
    writeAllSync(journalFd, first);
    return { ...replay([]), journalBytes: first.length };
  }

  async #replaceTarget(): Promise<void> {
    const old = statSync(this.#target, { throwIfNoEntry: false });
    if (old) {
      try {
        fchownSync(this.#partialFd, process.getuid?.() === 0 ? old.uid : -1, old.gid);
      } catch {
        // Only a member of the group may keep it.
      }
      fchmodSync(this.#partialFd, old.mode & 0o7777);
    }
    await promisify(fsync)(this.#partialFd);
    const objection = this.#targetCheck.objection();
    if (objection !== undefined)
      throw new GangsawError(
        `${this.#name} is not replaced: ${objection}. The output is in ${this.#paths.partial}`,
      );
    renameSync(this.#paths.partial, this.#target);
    try {
      this.#fds.push(openSync(dirname(this.#target), 'r'));
      await promisify(fsync)(this.#fds.at(-1)!);
    } catch {
      // Some directories can be written to and not read or synced. The file itself is safe.
    }
  }

  #removeSideFiles(): void {
    const { partial, held, journal } = this.#paths;
    for (const path of [partial, held, journal]) rmSync(path, { force: true });
  }
}
