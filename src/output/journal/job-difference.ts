import { wasWritten } from '../../model/file-state.js';
import type { JobIdentity } from '../../protocol/journal-entries.js';

/** All that release 0.1.0 put in a recipe. Its silence on any other name does not mean "not given". */
const RECORDED_BY_FIRST_RELEASE = new Set([
  'the command',
  'the module',
  '--map',
  '--combine',
  '--reduce',
  '--reducers',
  '--format',
  '--delimiter',
  '--lines-per-record',
  '--separator',
  '--header',
  '--merge',
  '--line-numbers',
  '--unordered',
]);

/** How a job differs from the one that had its place in the earlier run, edits aside. */
export function differenceOf(before: JobIdentity, now: JobIdentity): string | undefined {
  if (before.input !== now.input) return `the input differs: it was ${before.input}, and is now ${now.input}`;
  if (before.version !== now.version || wasRewritten(before, now))
    return `the input ${now.input} has changed`;
  const isRecorded = (name: string): boolean =>
    before.files !== undefined || RECORDED_BY_FIRST_RELEASE.has(name);
  const isEdit = (name: string): boolean =>
    name === 'the module' && name in before.recipe && name in now.recipe;
  const name = Object.keys({ ...before.recipe, ...now.recipe }).find(
    (key) => isRecorded(key) && !isEdit(key) && before.recipe[key] !== now.recipe[key],
  );
  if (name === undefined) return undefined;
  return `${name} differs: it was ${before.recipe[name] ?? 'not given'}, and is now ${now.recipe[name] ?? 'not given'}`;
}

/** The name of a script or module that has been edited since the earlier run. */
export function editedFileOf(before: JobIdentity, now: JobIdentity): string | undefined {
  if (before.recipe['the module'] !== now.recipe['the module']) return 'the module';
  return Object.entries(before.files ?? {}).find(([name, digest]) => now.files?.[name] !== digest)?.[0];
}

/** The change time shows a write that the version misses. That of a copy, as from a backup, shows nothing. */
function wasRewritten({ state: before }: JobIdentity, { state: now }: JobIdentity): boolean {
  return before !== undefined && now?.file === before.file && wasWritten(before, now);
}
