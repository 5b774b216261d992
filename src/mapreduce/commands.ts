import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { moduleIdentity, commandSpecOf, type CommandSpec } from '../manager/command/command-spec.js';
import { hostOf } from '../manager/command/module-host.js';
import { usageError } from '../model/errors.js';
import { invariant } from '../model/invariant.js';
import { builtFile } from '../workers/built-file.js';

export const EXAMPLES = ['word-count', 'inverted-index'];
export const DEFAULT_REDUCER = 'cat';

/** The shell scripts of --map, --reduce and --combine. */
export interface Scripts {
  readonly map: string;
  readonly reduce?: string;
  readonly combine?: string;
}

/** A module's mapper prints its pairs sorted by key, and its reducer sorts the slices that it is given. */
export interface ModuleCommands {
  readonly kind: 'module';
  readonly map: CommandSpec;
  readonly reduce: CommandSpec;
}

/** Each command is the filter that `-c` would make of its script. Separate jobs do the sorting. */
export interface ScriptCommands {
  readonly kind: 'scripts';
  readonly map: CommandSpec;
  readonly reduce: CommandSpec;
  readonly combine?: CommandSpec;
}

/** What a map/reduce runs in each phase. */
export type MapReduceCommands = ModuleCommands | ScriptCommands;

/** Throws unless a module or scripts were chosen. `spell` writes an option's name as the user would. */
export function checkCommandChoice(
  { module, map, reduce, combine }: Partial<Record<'module' | keyof Scripts, unknown>>,
  spell: (name: string) => string,
): void {
  const hasScript = Boolean(map ?? reduce ?? combine);
  const isValid = module === undefined ? Boolean(map) : !hasScript;
  if (!isValid)
    throw usageError(`give either ${spell('module')}, or ${spell('map')} and perhaps ${spell('reduce')}`);
  if (reduce === '') throw usageError(`${spell('reduce')} is empty; leave it out to have no reducer`);
}

/** The commands for a choice that `checkCommandChoice` has passed. */
export async function commandsOf({
  module,
  map,
  reduce = DEFAULT_REDUCER,
  combine,
  outputHeader,
}: Partial<Scripts> & { module?: string; outputHeader?: number }): Promise<MapReduceCommands> {
  if (module !== undefined) return moduleCommands(module);
  invariant(map !== undefined, 'a map/reduce has a module or a mapper');
  return {
    kind: 'scripts',
    map: await scriptSpec('--map', map, outputHeader),
    reduce: await scriptSpec('--reduce', reduce),
    combine: combine === undefined ? undefined : await scriptSpec('--combine', combine),
  };
}

async function scriptSpec(flag: string, script: string, outputHeader?: number): Promise<CommandSpec> {
  const spec = await commandSpecOf({ script, outputHeader });
  if (spec.worker.kind === 'filter' && spec.worker.files?.further.length)
    throw usageError(`${flag} cannot have {out:FILE}: a map/reduce has one output`);
  const { 'the command': _command, ...others } = spec.identity;
  return { ...spec, identity: { [flag]: script, ...others } };
}

export interface ModuleOptions {
  /** The module was made of functions' source text, so they have lost the variables around them. */
  readonly isDetached?: boolean;
  /** With no `reduce`, each pair is a line of the output. */
  readonly isReduceOptional?: boolean;
}

export async function moduleCommands(
  name: string,
  { isDetached, isReduceOptional }: ModuleOptions = {},
): Promise<ModuleCommands> {
  const module = EXAMPLES.includes(name) && !existsSync(name) ? builtFile(`examples/${name}.mjs`) : name;
  const identity = { 'the module': await moduleIdentity(module) };
  const argv = [...(isDetached ? ['detached'] : []), ...(isReduceOptional ? ['reduce-optional'] : [])];
  const program = { module: resolve(module), argv, scratch: 'GANGSAW_SCRATCH' } as const;
  return {
    kind: 'module',
    map: {
      worker: { kind: 'persistent', shipped: hostOf('map', module), ...program },
      style: 'mapping',
      header: 'context',
      identity,
    },
    reduce: {
      worker: { kind: 'filter', shipped: hostOf('reduce', module), okExit: [], ...program },
      header: 'first',
      identity,
    },
  };
}
