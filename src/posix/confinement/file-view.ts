import { extname } from 'node:path';
import { AttributeCalls, type AttributeCallsOptions } from './attribute-calls.js';
import type { Change } from './change-log.js';
import { FileCalls, type FileCallsOptions } from './file-calls.js';
import { leftFilesOf, type LeftFiles } from './left-files.js';
import { ListingCalls } from './listing-calls.js';
import { LookupCalls } from './lookup-calls.js';
import type { ReadOnce } from './read-once.js';
import { ReadPosition } from './read-position.js';
import { Redirector } from './redirector.js';
import type { Request } from './request.js';
import type { Scratch } from './scratch.js';
import type { Answer } from './trap.js';

/** What tools add to a file's name for its index, which describes the whole file. */
const INDEX_EXTENSIONS = ['.fai', '.gzi', '.tbi', '.csi', '.bai', '.crai', '.idx', '.fxi', '.seqkit.fai'];

export interface FileViewOptions
  extends Omit<FileCallsOptions, 'redirector' | 'onOpen'>, Pick<AttributeCallsOptions, 'takesLock'> {
  /** Unset for a real work, which may read whatever it likes. */
  readonly readOnce?: ReadOnce;
  /** The most of a file's old length that its stand-in shows. A trial's files have a limit on their size. */
  readonly holeBytesMax?: number;
}

export interface FilesReport extends LeftFiles {
  /** What it tried to do to files that are not its own. */
  readonly changes: readonly Change[];
  readonly opensInput: boolean;
  /** The input, if it has changed that; and an index of the input that it has opened. */
  readonly changedInput: string | undefined;
  readonly index: string | undefined;
}

/** The files as one confined run sees them: as they were, with its own changes and its own input. */
export class FileView {
  readonly #scratch: Scratch;
  readonly #redirector: Redirector;
  readonly #calls: readonly { answer(request: Request): Answer | undefined }[];
  /** The paths under which the run finds its input, each with its stand-in's state before the run. */
  readonly #inputs = new Map<string, string | undefined>();
  readonly #indexes = new Set<string>();
  #opensInput = false;
  readonly #inputPosition = new ReadPosition();
  #isOpeningInput = false;
  #index: string | undefined;

  constructor(options: FileViewOptions) {
    const { scratch, isOwnPid, readOnce, isUnheld, takesLock } = options;
    const redirector = new Redirector(scratch, isOwnPid, options.holeBytesMax);
    this.#scratch = scratch;
    this.#redirector = redirector;
    const onOpen = (path: string): void => this.#noteOpen(path);
    this.#calls = [
      new LookupCalls({
        scratch,
        readOnce,
        onOpen,
        onUnholdable: (path) => redirector.log.noteUnholdable(path),
      }),
      new ListingCalls(scratch, redirector),
      new FileCalls({ ...options, redirector, onOpen }),
      new AttributeCalls({ scratch, redirector, isUnheld, takesLock }),
    ];
  }

  get hasChanges(): boolean {
    return this.#redirector.log.hasChanges;
  }

  get hasAppended(): boolean {
    return this.#redirector.log.hasAppended;
  }

  /** Whether the run has done something that no job could put in place later. */
  get isUnholdable(): boolean {
    return (this.#redirector.log.unholdable ?? this.#index) !== undefined;
  }

  /** How far it has read in its input, from 0 to 1. Unset until it is about to run with one. */
  get readShare(): number | undefined {
    if (![...this.#inputs.values()].some(Boolean)) return undefined;
    return this.#inputPosition.share ?? 0;
  }

  /**
   * Gives the place for a file that the run is to find at this absolute path. Call `begin` once it is full.
   */
  stageInput(absolute: string): string {
    const path = this.#scratch.resolve(absolute, process.pid, true);
    this.#scratch.noteGiven(path, absolute);
    for (const name of [this.#scratch.resolve(absolute, process.pid, false), path]) {
      const stem = name.slice(0, name.length - extname(name).length);
      for (const index of INDEX_EXTENSIONS.flatMap((extension) => [name + extension, stem + extension])) {
        if (this.#scratch.realEntry(index)) this.#watchIndex(index);
      }
    }
    this.#inputs.set(path, undefined);
    return this.#redirector.stage(path);
  }

  begin(): void {
    for (const path of this.#inputs.keys()) this.#inputs.set(path, this.#stateOf(path));
  }

  /** Nothing for a call of another kind. */
  answer(request: Request): Answer | undefined {
    this.#isOpeningInput = false;
    for (const calls of this.#calls) {
      const answer = calls.answer(request);
      if (answer?.kind === 'descriptor' && this.#isOpeningInput) this.#inputPosition.follow(answer.fd);
      if (answer) return answer;
    }
    return undefined;
  }

  /** Call it once, when the run is over. */
  report(): FilesReport {
    this.#inputPosition.close();
    const isChanged = ([path, state]: [string, string | undefined]): boolean =>
      state !== undefined && state !== this.#stateOf(path);
    return {
      ...leftFilesOf(this.#scratch, this.#redirector),
      changes: this.#redirector.log.changes,
      opensInput: this.#opensInput,
      changedInput: [...this.#inputs].find(isChanged)?.[0],
      index: this.#index,
    };
  }

  #watchIndex(index: string): void {
    const path = this.#scratch.resolve(index, process.pid, true);
    this.#scratch.noteGiven(path, index);
    this.#indexes.add(path);
  }

  #noteOpen(path: string): void {
    this.#redirector.fill(path);
    this.#isOpeningInput = this.#inputs.has(path);
    this.#opensInput ||= this.#isOpeningInput;
    if (this.#indexes.has(path)) this.#index ??= path;
  }

  #stateOf(path: string): string {
    const entry = this.#scratch.ownEntry(path);
    return `${entry?.ino} ${entry?.size} ${entry?.mtimeMs} ${entry?.mode}`;
  }
}
