import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { moduleIdentity, commandSpecOf, type CommandSpec } from '../manager/command-spec.js';
import { usageError } from '../model/errors.js';
import { builtFile } from '../workers/built-file.js';

export const EXAMPLES = ['word-count', 'inverted-index'];

export interface Scripts {
  readonly map: string;
  readonly reduce?: string;
  readonly combine?: string;
}

/** A module's map work prints its pairs sorted by key, and its reduce work sorts the slices that it is given. */
export interface ModuleStages {
  readonly kind: 'module';
  readonly map: CommandSpec;
  readonly reduce: CommandSpec;
}

/** Each is the ordinary filter that `-c` would make of the script. The sorting is done by jobs between theirs. */
export interface ScriptStages {
  readonly kind: 'scripts';
  readonly map: CommandSpec;
  readonly reduce: CommandSpec;
  readonly combine?: CommandSpec;
}

export type Stages = ModuleStages | ScriptStages;

/** `spell` writes a setting's name as the caller's user would. */
export function checkStageChoice(
  { module, map, reduce, combine }: Partial<Record<'module' | keyof Scripts, unknown>>,
  spell: (name: string) => string,
): void {
  if (module === undefined ? !map : (map ?? reduce ?? combine))
    throw usageError(`give either ${spell('module')}, or ${spell('map')} and perhaps ${spell('reduce')}`);
  if (reduce === '') throw usageError(`${spell('reduce')} is empty; leave it out to have no reducer`);
}

/** For a choice that `checkStageChoice` has passed. */
export async function stagesOf({
  module,
  map,
  reduce = 'cat',
  combine,
  outputHeader,
}: Partial<Scripts> & { module?: string; outputHeader?: number }): Promise<Stages> {
  if (module !== undefined) return moduleStages(module);
  return {
    kind: 'scripts',
    map: await scriptSpec('--map', map!, outputHeader),
    reduce: await scriptSpec('--reduce', reduce),
    combine: combine === undefined ? undefined : await scriptSpec('--combine', combine),
  };
}

async function scriptSpec(flag: string, script: string, outputHeader?: number): Promise<CommandSpec> {
  const spec = await commandSpecOf({ script, outputHeader });
  const { 'the command': _command, ...others } = spec.identity;
  return { ...spec, identity: { [flag]: script, ...others } };
}

export interface ModuleUse {
  /** The module was made of functions' source text. */
  readonly isDetached?: boolean;
  /** With no `reduce`, each pair is a line of the output. */
  readonly isReduceOptional?: boolean;
}

export async function moduleStages(
  name: string,
  { isDetached, isReduceOptional }: ModuleUse = {},
): Promise<ModuleStages> {
  const module = EXAMPLES.includes(name) && !existsSync(name) ? builtFile(`examples/${name}.mjs`) : name;
  const identity = { 'the module': await moduleIdentity(module) };
  const argv = [...(isDetached ? ['detached'] : []), ...(isReduceOptional ? ['reduce-optional'] : [])];
  const program = { module: resolve(module), argv, scratch: 'GANGSAW_SCRATCH' } as const;
  return {
    kind: 'module',
    map: {
      worker: { kind: 'persistent', shipped: { name: 'map' }, ...program },
      style: 'mapping',
      header: 'context',
      identity,
    },
    reduce: {
      worker: { kind: 'filter', shipped: { name: 'reduce' }, okExit: [], ...program },
      header: 'first',
      identity,
    },
  };
}
