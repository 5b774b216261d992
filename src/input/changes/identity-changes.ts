// The one judge of whether an output is current.
import { FULLY_SAMPLED_BYTES, wasWritten } from '../../model/file-state.js';
import { WRITTEN, type Identity, type InputVersion } from '../../model/identity.js';
import { isInState } from './file-digest.js';

export interface Difference {
  readonly kind: 'input' | 'recipe' | 'editedFile' | 'newFile' | 'surroundings' | 'read';
  /** The input, the term or the file. */
  readonly name: string;
  readonly text: string;
}

export function differencesBetween(before: Identity, now: Identity): Difference[] {
  return [
    ...inputDifferences(before, now),
    ...recipeDifferences(before, now),
    ...fileDifferences(before, now),
    ...surroundingsDifferences(before, now),
    ...readDifferences(before),
  ];
}

export function isSameIdentity(before: Identity, now: Identity): boolean {
  return differencesBetween(before, now).length === 0;
}

/**
 * The identity less the files that it was only taken to read: another job of the same scripts has turned out
 * to write them, as one does that has a bad record to report.
 */
export function withoutWrittenFiles(
  identity: Identity,
  others: Iterable<{ readonly identity?: Identity }>,
): Identity {
  if (readDifferences(identity).length === 0) return identity;
  const scriptsOf = ({ files }: Identity): string => Object.keys(files).join('\0');
  const reads = { ...identity.reads };
  for (const { identity: other } of others) {
    const written = Object.keys(reads).filter((name) => other?.reads?.[name] === WRITTEN);
    if (written.length > 0 && scriptsOf(other!) === scriptsOf(identity))
      for (const name of written) delete reads[name];
  }
  return { ...identity, reads };
}

/** Why `--resume` cannot build on an earlier run's work. A file that is new may be that run's own product. */
export function reasonNotToResume(
  before: Identity,
  now: Identity,
  allowChanged: boolean,
): string | undefined {
  const differences = differencesBetween(before, now);
  const change = differences.find(({ kind }) => kind === 'input' || kind === 'recipe');
  if (change || allowChanged) return change?.text;
  const edit = differences.find(({ kind }) => kind !== 'newFile');
  return edit && `${edit.text}, and only --allow-changed lets one output come from two versions`;
}

function inputDifferences(before: Identity, now: Identity): Difference[] {
  const earlierInputs = new Map(before.inputs.map((input) => [input.name, input]));
  return now.inputs.flatMap((input) => {
    const { name } = input;
    const earlier = earlierInputs.get(name);
    const text = earlier
      ? changeOfInput(earlier, input)
      : `the input differs: it was ${before.inputs[0]?.name}, and is now ${name}`;
    return text === undefined ? [] : { kind: 'input', name, text };
  });
}

function changeOfInput(before: InputVersion, { name, version, state }: InputVersion): string | undefined {
  if (version === undefined || version !== before.version) return `the input ${name} has changed`;
  // A change time shows a write that the version misses, unless the input is now a copy of the file.
  if (!state || state.size <= FULLY_SAMPLED_BYTES || state.file !== before.state?.file) return undefined;
  if (!wasWritten(before.state, state)) return undefined;
  return (
    `the input ${name} may have changed: its change time has moved, though its modification time has not; ` +
    'if its bytes are the same, put a copy made by cp -p in its place'
  );
}

function recipeDifferences({ recipe: before }: Identity, { recipe: now }: Identity): Difference[] {
  const names = differingNames(before, now).filter((name) => before[name] !== null);
  return names.map((name) => {
    // A module is named by its digest.
    if (name === 'the module' && name in before && name in now) return editOf(name);
    const was = before[name] ?? 'not given';
    const is = now[name] ?? 'not given';
    return { kind: 'recipe', name, text: `${name} differs: it was ${was}, and is now ${is}` };
  });
}

function fileDifferences({ files: before }: Identity, { files: now }: Identity): Difference[] {
  return differingNames(before, now).map((name) =>
    name in before ? editOf(name) : { kind: 'newFile', name, text: `${name} is new` },
  );
}

function surroundingsDifferences(
  { surroundings: before }: Identity,
  { surroundings: now }: Identity,
): Difference[] {
  const names = before && now ? differingNames(before, now) : [];
  return names.map((name) => ({ kind: 'surroundings', name, text: `${name} has changed` }));
}

export function readDifferences({ reads = {} }: Pick<Identity, 'reads'>): Difference[] {
  const changed = Object.entries(reads).filter(
    ([name, state]) => state !== WRITTEN && !isInState(name, state),
  );
  return changed.map(([name, state]) => {
    const change = state.endsWith(' missing') ? 'looks for, is new' : 'reads, has changed';
    return { kind: 'read', name, text: `${name}, which the command ${change}` };
  });
}

function editOf(name: string): Difference {
  return { kind: 'editedFile', name, text: `${name} has been edited` };
}

function differingNames(before: Identity['recipe'], now: Identity['recipe']): string[] {
  return Object.keys({ ...before, ...now }).filter((name) => before[name] !== now[name]);
}
