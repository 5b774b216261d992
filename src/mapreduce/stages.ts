import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { filterOf, moduleIdentity, type Recipe } from '../manager/recipe.js';
import { usageError } from '../model/errors.js';
import { shellQuote } from '../model/text.js';
import { SORT_BY_KEY_IN_SHELL as SORT } from '../protocol/pairs.js';
import { builtFile } from '../workers/launcher.js';

export const EXAMPLES = ['word-count', 'inverted-index'];

export interface Scripts {
  readonly map: string;
  readonly reduce: string;
  readonly combine?: string;
}

/** `spell` writes a setting's name as the caller's user would. */
export function checkStageChoice(
  { module, map, reduce, combine }: Partial<Record<'module' | keyof Scripts, unknown>>,
  spell: (name: string) => string,
): void {
  if (module === undefined ? !map || !reduce : (map ?? reduce ?? combine))
    throw usageError(`give either ${spell('module')}, or ${spell('map')} and ${spell('reduce')}`);
}

/** A map work prints its pairs sorted by key. A reduce work is given several such outputs, one after another. */
export interface Stages {
  readonly map: Recipe;
  readonly reduce: Recipe;
}

/**
 * A reducer that gathers its keys in a hash table prints them in any order. Where all of its output's keys are its
 * input's, sorting puts that right. Any other output, such as a report's, is left as it was printed, but
 * for a last newline, without which it would run into the next partition's.
 */
const SORT_IF_KEYS_KEPT = `keys() { cut -f 1 "$1" | sort -u -S 64M -T .; }
if ${SORT} -c out 2>/dev/null || [ -n "$(comm -13 <(cut -f 1 in | uniq) <(keys out) | head -c 1 | tr '\\n' x)" ]; then
  cat out; [ -z "$(tail -c 1 out)" ] || echo
else ${SORT} out; fi`;

/** For a choice that `checkStageChoice` has passed. */
export function stagesOf({
  module,
  map,
  reduce,
  combine,
}: Partial<Scripts> & { module?: string }): Promise<Stages> {
  return module === undefined ? scriptStages({ map: map!, reduce: reduce!, combine }) : moduleStages(module);
}

async function scriptStages({ map, reduce, combine }: Scripts): Promise<Stages> {
  const filter = (lines: string[]): Recipe['worker'] => ({
    kind: 'filter',
    argv: ['bash', '-c', ['set -eo pipefail', ...lines].join('\n')],
    okExit: [],
    scratch: true,
  });
  const [input, output] = ['"$GANGSAW_SCRATCH/in"', '"$GANGSAW_SCRATCH/out"'];
  // Many a combiner prints a line of nothing when it is given nothing.
  const combining =
    combine === undefined
      ? ''
      : ` >${input}; [ ! -s ${input} ] || ${await stageOf(combine)} <${input} | ${SORT}`;
  return {
    map: {
      worker: filter([`${await stageOf(map)} | ${SORT}${combining}`]),
      header: 'first',
      warnsOfHeader: true,
      identity: { '--map': map, ...(combine === undefined ? {} : { '--combine': combine }) },
    },
    reduce: {
      // Through cat, the reducer has pipes on both sides, which it can reopen as /dev/stdin and /dev/stdout.
      worker: filter([
        `${SORT} >${input}`,
        `{ cat ${input} || [ $? = 141 ]; } | ${await stageOf(reduce)} | cat >${output}`,
        'cd "$GANGSAW_SCRATCH"; export LC_ALL=C',
        SORT_IF_KEYS_KEPT,
      ]),
      header: 'first',
      identity: { '--reduce': reduce },
    },
  };
}

/** `detached` says that the module was made of functions' source text. */
export async function moduleStages(name: string, detached: boolean = false): Promise<Stages> {
  const module = EXAMPLES.includes(name) && !existsSync(name) ? builtFile(`examples/${name}.mjs`) : name;
  const identity = { 'the module': await moduleIdentity(module) };
  const program = { module: resolve(module), argv: detached ? ['detached'] : [], scratch: true };
  return {
    map: {
      worker: { kind: 'persistent', shipped: 'map', ...program },
      style: 'mapping',
      header: 'context',
      identity,
    },
    reduce: {
      worker: { kind: 'filter', shipped: 'reduce', okExit: [], ...program },
      header: 'first',
      identity,
    },
  };
}

/** A user's script as one stage of ours. A grep that finds nothing has not failed. */
async function stageOf(script: string): Promise<string> {
  const { argv, okExit } = await filterOf({ script });
  const command = argv.map(shellQuote).join(' ');
  return okExit.length === 0 ? command : `(${command} || { status=$?; [ $status = 1 ] || exit $status; })`;
}
