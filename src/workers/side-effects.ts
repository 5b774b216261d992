// What a confinement's report means for the job.
import { lstatSync, realpathSync } from 'node:fs';
import { basename, dirname, extname, join, relative, resolve } from 'node:path';
import { isProvidedFor, ruleFor, type FileRules } from '../model/held-files.js';
import type { LastingEffect, Obstacle, SideEffects } from '../model/verdict.js';
import type { FilterWorker } from '../model/worker.js';
import type { Report } from '../posix/confinement/confinement.js';
import type { LeftFile } from '../posix/confinement/left-files.js';
import type { Change } from '../posix/confinement/change-log.js';

const FILES_REPORTED_MAX = 1000;

export type NamedFile = LeftFile & { readonly name: string };

/** How a confined attempt has ended, beyond its report. */
export interface Ending {
  readonly worker: FilterWorker;
  readonly files: readonly NamedFile[];
  readonly succeeded: boolean;
  /** It has ended by itself, so that its files are those that it meant to leave. */
  readonly hasOutput: boolean;
  readonly readsStdin: boolean;
  /** A process that it had left running. */
  readonly leftBehind: string | undefined;
}

/** An agent's directory is not the client's, so a name that was relative must stay so. */
export function namedFilesOf({ files }: Report, { directory = '.' }: FilterWorker): NamedFile[] {
  if (files.length === 0) return [];
  // A worker's directory may hold links into the agent's own.
  const bases = [...new Set([realpathSync.native(directory), process.cwd()])];
  const nameOf = ({ path, isGivenRelative }: LeftFile): string =>
    isGivenRelative
      ? bases.map((base) => relative(base, path)).sort((a, b) => a.length - b.length)[0]!
      : path;
  return files.map((file) => ({ name: nameOf(file), ...file }));
}

export function effectsOfSample(report: Report, ending: Ending): SideEffects {
  const { changes, temporaries, network, readsOnce, exceeded, isComplete, opensInput } = report;
  const writtenInto = writtenIntoBy(report, ending);
  const overwrites = ({ how, path }: Change): boolean =>
    how === 'in-place' ? writtenInto.has(path) : how !== 'append' && how !== 'mkdir';
  const overwritten = changes.filter(overwrites).map(({ path }) => path);
  return {
    overwritten: [...new Set([...overwritten, ...temporaries])].slice(0, FILES_REPORTED_MAX),
    temporaries: temporaries.slice(0, FILES_REPORTED_MAX),
    changesFiles: changes.length > 0 || report.usesTmpdir,
    opensInput,
    readsStdin: ending.readsStdin,
    obstacle: obstacleIn(report, ending),
    lasting: lastingEffectOf(report, writtenInto),
    network,
    readsOnce,
    exceeded,
    cannotConfine: isComplete ? undefined : 'not all of what the command does can be seen',
  };
}

/** What a work has done to files is held, and so does not last. */
export function effectsOfWork(report: Report, ending: Ending): SideEffects {
  const { reallyChanged, network } = report;
  const obstacle = obstacleIn(report, ending) ?? obstacleToWork(report, ending);
  const unheld = ending.worker.held?.followsUnheldWork ? report : { ...report, changes: [] };
  const lasting: LastingEffect | undefined =
    reallyChanged === undefined
      ? lastingEffectOf({ ...unheld, network }, writtenIntoBy(report, ending))
      : { kind: 'changesInPlace', path: reallyChanged };
  return { overwritten: [], obstacle, lasting };
}

function obstacleIn(report: Report, { worker, files, readsStdin }: Ending): Obstacle | undefined {
  const { changedInput, index, changedInPlace, unholdable, opensInput } = report;
  if (changedInput !== undefined) return { kind: 'changesInput', path: changedInput };
  if (index !== undefined) return { kind: 'usesIndex', path: index };
  if (changedInPlace !== undefined) return { kind: 'changesInPlace', path: changedInPlace };
  if (unholdable !== undefined) return { kind: 'cannotHold', path: unholdable };
  const stdin = worker.staged?.stdin;
  if (readsStdin && (stdin === 'decoy' || (stdin === 'work' && opensInput)))
    return { kind: 'readsInputTwice' };
  const beside = stdin === 'nothing' ? fileBesideInput(worker, files) : undefined;
  return beside === undefined ? undefined : { kind: 'changesInput', path: beside };
}

/** What a command makes beside `{in}`, and names after it, is no output. */
function fileBesideInput(
  { staged, directory = '.' }: FilterWorker,
  files: readonly NamedFile[],
): string | undefined {
  const input = resolve(directory, staged?.files[0]?.path ?? '');
  const stem = join(dirname(input), basename(input, extname(input)));
  return files.find(({ name }) => resolve(directory, name).startsWith(stem))?.name;
}

function obstacleToWork(report: Report, ending: Ending): Obstacle | undefined {
  const { worker, files, hasOutput, succeeded, leftBehind } = ending;
  const { rules, seesOwnChanges } = worker.held!;
  const [change] = report.changes;
  if (!report.isComplete) return { kind: 'notHeld', cause: 'not all of what it does can be seen' };
  if (change && !seesOwnChanges) return { kind: 'untriedFile', path: change.path };
  if (!hasOutput) return undefined;
  const untried = files.find((file) => file.kind !== 'parent' && !isProvidedFor(rules, file));
  if (untried) return { kind: 'untriedFile', path: untried.path };
  const skipped = succeeded ? skippedFileOf(rules, files) : undefined;
  if (skipped !== undefined) return { kind: 'skipsFile', path: skipped };
  if (leftBehind !== undefined && files.length > 0)
    return { kind: 'notHeld', cause: `it left ${leftBehind} running` };
  const hasMissedInput = succeeded && worker.staged?.stdin === 'decoy' && !report.opensInput;
  return hasMissedInput ? { kind: 'ignoresInput' } : undefined;
}

/** A flag or a removal that every sample has had may hang on a test of the whole input. */
function skippedFileOf(rules: FileRules, files: readonly NamedFile[]): string | undefined {
  const flags = rules.usual.filter((name) => ruleFor(rules, name)?.kind === 'same');
  const names = new Set(files.map(({ name }) => name));
  const isStillThere = (name: string): boolean => lstatSync(name, { throwIfNoEntry: false }) !== undefined;
  return [...flags, ...rules.removed.filter(isStillThere)].find((name) => !names.has(name));
}

/** A lock file, and a database that is only read, are opened for writing and stay as they were. */
function writtenIntoBy({ changes, changedInPlace }: Report, { files, succeeded }: Ending): Set<string> {
  // A file that is too large to copy is refused, which only a writer minds.
  const refused = succeeded ? [] : changes.filter(({ isRefused }) => isRefused);
  return new Set([
    ...(changedInPlace === undefined ? [] : [changedInPlace]),
    ...[...refused, ...files.filter(({ size }) => size > 0)].map(({ path }) => path),
  ]);
}

/** The first thing that a run has tried to do which a second run would add to, and not replace. */
function lastingEffectOf(
  { changes, network, readsOnce }: Pick<Report, 'changes' | 'network' | 'readsOnce'>,
  writtenInto: ReadonlySet<string>,
): LastingEffect | undefined {
  // Each run starts anew with a file that it first truncates, replaces or removes.
  const startedAnew = new Set<string>();
  for (const { how, path } of changes) {
    if (startedAnew.has(path)) continue;
    if (how === 'append') return { kind: 'appends', path };
    if (how !== 'in-place') startedAnew.add(path);
    else if (writtenInto.has(path)) return { kind: 'changesInPlace', path };
  }
  if (readsOnce !== undefined) return { kind: 'readsOnce', path: readsOnce };
  return network === undefined ? undefined : { kind: 'usesNetwork' };
}
