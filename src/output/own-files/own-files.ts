import {
  accessSync,
  chmodSync,
  constants,
  existsSync,
  lstatSync,
  mkdirSync,
  rmdirSync,
  statSync,
  unlinkSync,
} from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { GangsawError, codeOf, explain } from '../../model/errors.js';
import { isIn, isProvidedFor, type FileRules } from '../../model/held-files.js';
import { nextTurn } from '../../model/time.js';
import { buffered, heldPartsOf, type HeldPart } from '../../protocol/held-part.js';
import type { Readable } from '../../protocol/output-parts.js';
import type { JobJournal } from '../journal/job-journal.js';
import { Obstructed } from '../obstructed.js';
import { realPathOf } from '../paths.js';
import { TargetCheck } from '../sinks/target-check.js';
import type { SpoolView } from '../spool.js';
import { JoinedFile, type JoinTools } from './joined-file.js';
import { appendTo, replaceWith } from './put-in-place.js';
import { SET_GROUP_ID, SideFolders } from './side-folders.js';

/** The manager attends to its workers after so many files, and waits for so many syncs at once. */
const FILES_AT_ONCE = 64;

export interface OwnFilesOptions extends JoinTools {
  readonly rules: FileRules;
  readonly journal: JobJournal | undefined;
  /** Whether the run has other jobs, which write the same files in their turn. */
  readonly hasCompany: () => boolean;
}

/** The files that a job's command writes by itself. They are joined in order, and put in place at its end. */
export class OwnFiles {
  readonly #options: OwnFilesOptions;
  readonly #folders: SideFolders;
  /** These go by absolute path. Directories have their modes, and each comes before its contents. */
  readonly #files = new Map<string, JoinedFile>();
  readonly #directories = new Map<string, number>();
  readonly #removed = new Set<string>();
  readonly #checks = new Map<string, TargetCheck>();
  /** An earlier run has begun to put the files in place, and has found the appended ones so long. */
  readonly #sizesBefore: ReadonlyMap<string, number> | undefined;

  constructor(options: OwnFilesOptions) {
    this.#options = options;
    this.#folders = new SideFolders(options.guard);
    this.#sizesBefore = options.journal?.sizesBeforeAppends;
    for (const [name] of options.rules.named) this.#watch(realPathOf(name));
  }

  /** Takes a work's files off the end of its output. Throws `Obstructed` where they cannot be joined. */
  async add(output: SpoolView, isLastWord: boolean = false): Promise<void> {
    const { rest, parts } = heldPartsOf(output);
    const bytes = buffered(output);
    try {
      if (isLastWord) this.#dropUnreached(parts);
      for (const [index, part] of parts.entries()) {
        if (index % FILES_AT_ONCE === FILES_AT_ONCE - 1) await nextTurn();
        await this.#addPart(part, bytes, isLastWord).catch(failingToWrite(part.name));
      }
    } finally {
      output.cutTo(rest);
    }
  }

  /** Nothing is changed until every file is whole, and is known to replace nothing that it should not. */
  async putInPlace(): Promise<void> {
    const { journal } = this.#options;
    const files = [...this.#files];
    for (const [, file] of files) await file.finish().catch(failingToWrite(file.held.name));
    for (const [target, file] of files) this.#requireUnchanged(target, file);
    const appended = files.filter(([, { held }]) => held.kind === 'appended');
    if (!this.#sizesBefore)
      await journal?.recordSizesBeforeAppends(appended.map(([target]) => [target, sizeOf(target)]));
    this.#removeOld();
    const made = this.#makeDirectories();
    for (let first = 0; first < files.length; first += FILES_AT_ONCE) {
      const some = files.slice(first, first + FILES_AT_ONCE);
      const results = await Promise.allSettled(some.map(([target, file]) => this.#put(target, file)));
      for (const result of results) if (result.status === 'rejected') throw result.reason;
    }
    // A directory's own mode may not let files be put in it. One inside another comes first.
    for (const [path, mode] of made.toReversed()) makeDirectory(path, mode);
  }

  /** Call it last. It drops whatever has not been put in place. */
  close(): void {
    this.#folders.remove();
  }

  /**
   * The serial run would have stopped where the last word has, so it would have removed and made only what
   * that has. Of a file that only some records write, it may or may not have written the earlier works' rows.
   */
  #dropUnreached(parts: readonly HeldPart[]): void {
    const { rules } = this.#options;
    const names = new Set(parts.filter(({ kind }) => kind !== 'removed').map(({ name }) => name));
    const families = rules.families.filter((family) => [...names].some((name) => isIn(family, name)));
    for (const [target, { held }] of this.#files) {
      if (names.has(held.name) || families.some((family) => isIn(family, held.name))) continue;
      if (!rules.usual.includes(held.name)) throw new Obstructed({ kind: 'failsMidway', path: held.name });
      this.#files.delete(target);
    }
    this.#removed.clear();
    const kept = new Set([...this.#files.keys()].map((target) => dirname(target)));
    for (const path of this.#directories.keys()) if (!kept.has(path)) this.#directories.delete(path);
  }

  async #addPart(part: HeldPart, bytes: Readable, isLastWord: boolean): Promise<void> {
    const { name, kind, mode } = part;
    if (!isProvidedFor(this.#options.rules, part)) throw new Obstructed({ kind: 'untriedFile', path: name });
    const followsLink = kind === 'written' || kind === 'appended';
    const target = followsLink ? realPathOf(name) : join(realPathOf(dirname(name)), basename(name));
    if (kind === 'removed') return void this.#removed.add(target);
    if (kind === 'directory' || kind === 'parent') return void this.#directories.set(target, mode);
    const file = this.#files.get(target) ?? this.#begin(part, target);
    await file.add(part, bytes, isLastWord);
  }

  #begin(part: HeldPart, target: string): JoinedFile {
    const old = part.kind === 'replaced' ? undefined : statSync(target, { throwIfNoEntry: false });
    if (old && !old.isFile()) throw new Obstructed({ kind: 'cannotHold', path: part.name });
    if (old) accessSync(target, constants.W_OK);
    const path = this.#folders.pathFor(target, this.#removed);
    const file = new JoinedFile(part, this.#options.rules, path, this.#options);
    if (this.#mayNeedNoHeader(target, file)) throw new Obstructed({ kind: 'cannotJoin', file: part.name });
    this.#watch(target);
    this.#files.set(target, file);
    return file;
  }

  /**
   * A script may write its header only to an empty file, and the works have seen one that is so no longer.
   */
  #mayNeedNoHeader(target: string, { held, rule }: JoinedFile): boolean {
    const hasHeader = rule.kind === 'same' || (rule.kind === 'joined' && rule.headerLines > 0);
    return hasHeader && held.wasEmpty === true && !this.#sizesBefore && sizeOf(target) > 0;
  }

  #watch(target: string): void {
    if (!this.#checks.has(target)) this.#checks.set(target, new TargetCheck(target));
  }

  #requireUnchanged(target: string, file: JoinedFile): void {
    const { name, kind } = file.held;
    const mayChange = kind === 'appended' ? !this.#mayNeedNoHeader(target, file) : this.#options.hasCompany();
    const reason = mayChange ? undefined : this.#checks.get(target)?.reasonNotToReplace();
    if (reason !== undefined)
      throw new GangsawError(`${name} is left as it is, and so are the command's other files: ${reason}`);
  }

  #removeOld(): void {
    for (const path of this.#removed) {
      try {
        if (lstatSync(path, { throwIfNoEntry: false })?.isDirectory()) rmdirSync(path);
        else if (this.#files.get(path)?.held.kind !== 'replaced') unlinkSync(path);
      } catch (error) {
        // A run that was killed here has removed it, or has begun to fill it anew.
        const isDone =
          codeOf(error) === 'ENOENT' || (codeOf(error) === 'ENOTEMPTY' && this.#directories.has(path));
        if (!isDone) throw explain(`cannot remove ${path}`, error);
      }
    }
  }

  /** Gives each new one with its mode. Until that is set, its owner may write in it. */
  #makeDirectories(): [path: string, mode: number][] {
    const missing = [...this.#directories].filter(([path]) => !existsSync(path) || this.#removed.has(path));
    for (const [path, mode] of missing) makeDirectory(path, mode | constants.S_IRWXU);
    return missing;
  }

  #put(target: string, { path, held }: JoinedFile): Promise<void> {
    const putting =
      held.kind === 'appended'
        ? appendTo(path, target, held, this.#sizesBefore?.get(target))
        : replaceWith(path, target, held, this.#options.journal !== undefined);
    return putting.catch(failingToWrite(held.name));
  }
}

/** One that is there only gets the mode. */
function makeDirectory(path: string, mode: number): void {
  try {
    mkdirSync(path, { recursive: true });
    chmodSync(path, mode | (statSync(path).mode & SET_GROUP_ID));
  } catch (error) {
    throw explain(`cannot make ${path}`, error);
  }
}

function sizeOf(path: string): number {
  return statSync(path, { throwIfNoEntry: false })?.size ?? 0;
}

function failingToWrite(name: string): (error: unknown) => never {
  return (error) => {
    throw explain(`cannot write ${name}`, error);
  };
}
