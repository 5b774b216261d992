import { readFileSync, statSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import type { ClusterOptions } from '../../model/cluster-options.js';
import { GangsawError } from '../../model/errors.js';
import { MiB } from '../../model/limits.js';
import { processPer, type Program, type Worker } from '../../model/worker.js';
import type { Blob, BlobSender } from '../wire/blobs.js';
import { clientLocale } from '../wire/locale.js';
import { PARCEL_BYTES_MAX, packParcel } from '../wire/parcel.js';
import { PromiseCache } from '../wire/promise-cache.js';
import { clientTimeZone, hasZoneFile } from '../wire/time-zone.js';
import { activeVirtualenv, variablesGivenBy, variablesNamedBy, variablesReadBy } from '../wire/variables.js';
import type { BlobId, PackedWorker } from '../wire/wire.js';
import { bundleModule } from './bundle-module.js';
import { travelsByItself } from './travelling-scripts.js';

/** A larger file is most likely data, and is not searched for variables. */
const SEARCHED_BYTES_MAX = MiB;

/** Gives the names of the existing files that a command is made of: its scripts, and what they import. */
export type FindScripts = (command: readonly string[]) => Promise<string[]>;

/** Makes a worker ready to travel: it gets the client's variables, and its files become blobs. */
export class WorkerPacker {
  readonly #blobs: BlobSender;
  readonly #findScripts: FindScripts;
  readonly #settings = { ...clientLocale(), TZ: clientTimeZone() };
  readonly #givenVariables: Readonly<Record<string, string>>;
  /** The files of --send, as they were when the run began. */
  readonly #sentParcel: Buffer | undefined;
  readonly #scriptParcels = new PromiseCache<Buffer>();
  readonly #moduleCode = new PromiseCache<string[]>();
  readonly #bundles = new PromiseCache<Buffer>();
  readonly #copies = new PromiseCache<Buffer>();

  constructor(blobs: BlobSender, { send = [], env = [] }: ClusterOptions, findScripts: FindScripts) {
    this.#blobs = blobs;
    this.#findScripts = findScripts;
    this.#givenVariables = variablesGivenBy(env);
    this.#sentParcel = send.length > 0 ? packParcel(send, 'the files of --send') : undefined;
  }

  /** Finds what the worker needs of the client's. That is done once for each job. */
  async prepare(worker: Worker): Promise<Worker> {
    if (processPer(worker) === 'nothing') return worker;
    const argv = worker.shipped ? [] : worker.argv;
    const env = { ...variablesNamedBy(argv), ...this.#settings, ...this.#givenVariables, ...worker.env };
    const scripts = await this.#scriptsOf(worker);
    const code = [...argv, ...scripts.map(codeIn), ...(await this.#codeOfModule(worker))];
    return { ...worker, env, defaultEnv: variablesReadBy(code), scripts, ...moduleAsScripts(worker) };
  }

  /** For a worker that `prepare` gave. The caller must send the blobs. */
  async pack(worker: Worker): Promise<{ packed: PackedWorker; blobs: Blob[] }> {
    if (processPer(worker) === 'nothing') return { packed: { worker }, blobs: [] };
    const blobs: Blob[] = [];
    const add = (bytes: Buffer): BlobId => {
      const blob = this.#blobs.blobOf(bytes);
      blobs.push(blob);
      return blob.id;
    };
    const { module, messages, scripts = [], env } = worker;
    const copies: Record<string, BlobId> = {};
    for (const path of Object.keys(worker.copies ?? {}))
      copies[path] = add(await this.#copies.get(path, async () => readPipeCopy(path)));
    const moduleFiles: Record<string, BlobId> = {};
    for (const [name, digest] of Object.entries(worker.moduleFiles ?? {})) {
      const path = join(module ?? '', '..', name);
      moduleFiles[name] = add(await this.#copies.get(`${digest} ${path}`, async () => readFileSync(path)));
    }
    const isBundled = module !== undefined && worker.shipped?.language !== 'python';
    const parcels = [this.#sentParcel, scripts.length > 0 ? await this.#parcelOf(scripts) : undefined];
    const packed: PackedWorker = {
      worker,
      module: isBundled ? add(await this.#bundleOf(module, worker)) : undefined,
      moduleFiles: worker.moduleFiles && moduleFiles,
      messages: messages ? add(readFileSync(messages)) : undefined,
      copies,
      parcels: parcels.filter((parcel) => parcel !== undefined).map(add),
      zoneFile: env?.TZ !== undefined && hasZoneFile(env.TZ) ? env.TZ : undefined,
      virtualenv: mayUseVirtualenv(worker) ? activeVirtualenv() : undefined,
    };
    return { packed, blobs };
  }

  async #scriptsOf(program: Program): Promise<string[]> {
    if (program.shipped) return [];
    const named = await this.#findScripts(program.argv);
    return named.filter((name) => !program.copies?.[name] && travelsByItself(name));
  }

  async #codeOfModule(program: Program): Promise<string[]> {
    const { module } = program;
    if (module === undefined) return [];
    return this.#moduleCode.get(moduleKeyOf(program), async () => {
      const files = await this.#findScripts([resolve(module)]);
      return files.map(codeIn);
    });
  }

  #bundleOf(module: string, program: Program): Promise<Buffer> {
    return this.#bundles.get(moduleKeyOf(program), () => bundleModule(module));
  }

  /** A flow's job may write a script that an earlier job ran too, so a parcel goes by the files' state. */
  #parcelOf(scripts: readonly string[]): Promise<Buffer> {
    const states = scripts.map((name) => {
      const stats = statSync(name, { bigint: true, throwIfNoEntry: false });
      return `${name} ${stats?.size} ${stats?.ctimeNs}`;
    });
    return this.#scriptParcels.get(states.join('\0'), async () => packParcel(scripts, "the command's files"));
  }
}

/** A module may be edited between two outputs of one run, and its worker then has another version. */
function moduleKeyOf({ module, env }: Program): string {
  return `${env?.GANGSAW_COMMAND_VERSION} ${module}`;
}

/**
 * A Python module under the working directory travels as scripts do, so that it finds the files of --send
 * beside it. Any other goes to a folder of its own.
 */
function moduleAsScripts({ module, moduleFiles }: Program): Partial<Program> {
  if (module === undefined || !moduleFiles) return {};
  const scripts = Object.keys(moduleFiles).map((name) => relative('.', join(module, '..', name)));
  if (!scripts.every(travelsByItself)) return {};
  return { module: relative('.', module), moduleFiles: undefined, scripts };
}

function codeIn(path: string): string {
  return statSync(path).size > SEARCHED_BYTES_MAX ? '' : readFileSync(path, 'utf8');
}

function readPipeCopy(path: string): Buffer {
  if (statSync(path).size <= PARCEL_BYTES_MAX) return readFileSync(path);
  throw new GangsawError(
    `a pipe that the command names holds over ${PARCEL_BYTES_MAX / MiB} MiB, which is too much to send to ` +
      'the agents; put its bytes in a file that every host has',
  );
}

/** Spares a plain `grep` the warning of a virtualenv. */
function mayUseVirtualenv({ argv, shipped, scripts = [] }: Program): boolean {
  return (
    shipped?.language === 'python' || scripts.length > 0 || argv.some((word) => /python|\.py\b/.test(word))
  );
}
