import { dirname, relative } from 'node:path';
import { digestOf } from '../../input/changes/file-digest.js';
import { stampAt } from '../../input/changes/stamps.js';
import { crc32 } from '../../model/crc.js';
import { GangsawError } from '../../model/errors.js';
import { processPer, type Worker } from '../../model/worker.js';
import type { Destination } from '../../output/destination.js';
import {
  commandPartsOf,
  digestsOf,
  type CommandFile,
  type CommandParts,
  type Runnable,
} from './command-files.js';
import type { CommandSpec } from './command-spec.js';
import { dataFilesNamedIn, programsOf, variablesNamedIn } from './surroundings.js';

const versions = new WeakMap<Destination, Map<string, Promise<CommandVersion>>>();

/**
 * A command's files as they were when an output's first job began.
 * The whole output must come from this version.
 */
export class CommandVersion {
  /** By the files' names. */
  readonly digests: Readonly<Record<string, string>>;
  /** Each file, with what `stat` said when its digest was last found unchanged. */
  readonly #stamps: Map<CommandFile, string | undefined>;
  readonly parts: CommandParts;
  #surroundings: Record<string, string> | undefined;
  #dataFiles: readonly string[] | undefined;

  private constructor(parts: CommandParts) {
    const { files } = parts;
    this.parts = parts;
    this.#stamps = new Map(files.map((file) => [file, stampAt(file.path)]));
    this.digests = digestsOf(files);
  }

  static for(destination: Destination, spec: CommandSpec): Promise<CommandVersion> {
    const runnable = runnableOf(spec);
    const key = JSON.stringify(runnable);
    const known = versions.get(destination) ?? new Map<string, Promise<CommandVersion>>();
    versions.set(destination, known);
    let version = known.get(key);
    if (!version) {
      version = commandPartsOf(runnable).then((parts) => new CommandVersion(parts));
      known.set(key, version);
      // A job that was short of descriptors is opened again.
      version.catch(() => known.delete(key));
    }
    return version;
  }

  /**
   * These two are found when they are first asked for, since only an output that is kept track of needs them.
   */
  get surroundings(): Record<string, string> {
    return (this.#surroundings ??= { ...variablesNamedIn(this.parts), ...programsOf(this.parts) });
  }

  get dataFiles(): readonly string[] {
    return (this.#dataFiles ??= dataFilesNamedIn(this.parts));
  }

  /** Marks a persistent worker with this version, so that workers of an earlier one are not reused. */
  pin(given: Worker): Worker {
    const worker = this.#withModuleFiles(given);
    if (processPer(worker) !== 'slot' || this.#stamps.size === 0) return worker;
    const digest = crc32(JSON.stringify([this.digests, this.dataFiles.map(stampAt)])).toString(16);
    return { ...worker, env: { ...worker.env, GANGSAW_COMMAND_VERSION: digest } };
  }

  /** A JavaScript module is bundled for a cluster. A Python module's files have to be listed. */
  #withModuleFiles(worker: Worker): Worker {
    if (worker.shipped?.language !== 'python' || !worker.module) return worker;
    const folder = dirname(worker.module);
    const moduleFiles: Record<string, string> = {};
    for (const { name, path } of this.#stamps.keys()) {
      const fromFolder = relative(folder, path);
      if (!fromFolder.startsWith('../')) moduleFiles[fromFolder] = this.digests[name] ?? '';
    }
    return { ...worker, moduleFiles };
  }

  /** Throws if one of the files has been edited. */
  verify(): void {
    for (const [file, before] of this.#stamps) {
      const stamp = stampAt(file.path);
      if (stamp === before) continue;
      if (digestOf(file.path) !== this.digests[file.name])
        throw new GangsawError(
          `${file.name} was edited during the run, and the output would mix its two versions`,
        );
      this.#stamps.set(file, stamp);
    }
  }
}

function runnableOf({ runs, worker, identity }: CommandSpec): Runnable {
  if (runs) return runs;
  return 'the module' in identity ? { module: worker.module } : {};
}
