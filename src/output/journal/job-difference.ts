import { FULLY_SAMPLED_BYTES, wasWritten } from '../../model/file-state.js';
import type { JobIdentity } from '../../protocol/journal-entries.js';

/**
 * The names that release 0.1.0 recorded in `JobIdentity.recipe`. Any other may have been given, and left out.
 */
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

/**
 * Says how a job differs from the earlier run's job with the same index. Edits are left to `editedFileOf`.
 */
export function differenceOf(before: JobIdentity, now: JobIdentity): string | undefined {
  if (before.input !== now.input) return `the input differs: it was ${before.input}, and is now ${now.input}`;
  if (before.version !== now.version) return `the input ${now.input} has changed`;
  if (mayBeRewritten(before, now))
    return (
      `the input ${now.input} may have changed: its change time has moved, ` +
      'though its modification time has not; ' +
      'if its bytes are the same, put a copy made by cp -p in its place'
    );
  const isRecorded = (name: string): boolean =>
    before.files !== undefined || RECORDED_BY_FIRST_RELEASE.has(name);
  const isEdit = (name: string): boolean =>
    name === 'the module' && name in before.recipe && name in now.recipe;
  const name = Object.keys({ ...before.recipe, ...now.recipe }).find(
    (key) => isRecorded(key) && !isEdit(key) && before.recipe[key] !== now.recipe[key],
  );
  if (name === undefined) return undefined;
  const valueIn = ({ recipe }: JobIdentity): string => recipe[name] ?? 'not given';
  return `${name} differs: it was ${valueIn(before)}, and is now ${valueIn(now)}`;
}

/** The name of a script or module that has been edited since the earlier run. */
export function editedFileOf(before: JobIdentity, now: JobIdentity): string | undefined {
  if (before.recipe['the module'] !== now.recipe['the module']) return 'the module';
  return Object.keys(before.files ?? {}).find((name) => now.files?.[name] !== before.files?.[name]);
}

/**
 * An input's change time shows a write that its version misses, unless the input is now a copy of the file.
 */
function mayBeRewritten({ state: before }: JobIdentity, { state: now }: JobIdentity): boolean {
  if (before === undefined || before.size <= FULLY_SAMPLED_BYTES) return false;
  return now?.file === before.file && wasWritten(before, now);
}
