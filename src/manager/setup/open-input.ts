import { statSync } from 'node:fs';
import { onlyFileIn } from '../../input/contents.js';
import { Input } from '../../input/input.js';
import { describeSource, openSource } from '../../input/sources/open-source.js';
import type { SourceResources } from '../../input/sources/stored-input.js';
import type { Source } from '../../model/source.js';
import { isStdin } from '../../model/stdin.js';
import { isUrl } from '../../model/url.js';
import type { CommandSpec } from '../command/command-spec.js';
import type { Context } from '../engine/context.js';
import { pathsReadBy, type Task } from '../task.js';
import { readRecords } from './format-for.js';
import { rowsIfWanted } from './open-container.js';

export interface InputRequest {
  readonly task: Task;
  /**
   * Called with the source as soon as there is one, so that a cancel can close it.
   * It may throw to abandon the job.
   */
  readonly onSource: (source: Source) => void;
  /** Called when opening must wait for a server or a producer. `giveUp` ends that wait. */
  readonly onWait: (giveUp: () => void) => void;
}

export interface OpenInput {
  readonly input: Input;
  /** The source before the task has adapted it. */
  readonly original: Source;
}

/** Opens a task's source, and settles how its records are read. */
export async function openInput(
  context: Context,
  request: InputRequest,
  spec: CommandSpec,
): Promise<OpenInput> {
  const { task, onSource } = request;
  const resources = resourcesOf(context, request);
  const original = await openSourceOf(task, spec, resources);
  onSource(original);
  const source = (await task.adaptSource?.(original)) ?? original;
  if (source !== original) onSource(source);
  if (task.input.kind !== 'path') return { original, input: new Input(source) };
  const hasRejects = context.rejects !== undefined;
  const input = await readRecords(task.input.path, source, {
    options: task.options,
    spec,
    resources,
    hasRejects,
  });
  if (input.source !== source) onSource(input.source);
  return { original, input };
}

/** A file need not be opened for this, and a URL or a pair must be. */
export async function inputVersionOf(
  context: Context,
  request: InputRequest,
  spec: CommandSpec,
): Promise<string | undefined> {
  const { input } = request.task;
  const isOneFile = input.kind === 'path' && !isUrl(input.path) && (input.joined?.length ?? 1) === 1;
  if (isOneFile) return (await import('../../input/changes/path-version.js')).pathVersionAt(input.path);
  const source = await openSourceOf(request.task, spec, resourcesOf(context, request));
  const version = source.identity.version();
  source.close();
  return version;
}

/** Opens a task's input: one file, stream or URL, a pair, or several as one. */
export async function openSourceOf(
  { input, options }: Pick<Task, 'input' | 'options'>,
  spec: CommandSpec,
  resources: SourceResources,
): Promise<Source> {
  if (input.kind === 'generated') return input.open();
  if (options.paired) {
    const { openPair } = await import('./paired.js');
    return openPair(input, options, spec, resources);
  }
  if (input.joined) {
    const { openJoinedInput } = await import('./joined-input.js');
    return openJoinedInput(input.joined, options, spec, resources);
  }
  const description = describeSource(input.path, options);
  const source = await openSource(description, resources);
  const file = description.decompresses ? await onlyFileIn(source, resources) : source;
  return rowsIfWanted(file, options, spec, resources);
}

/** Whether a second opening would give the same bytes, as that of a pipe would not. */
export function canBeOpenedAgain(input: Task['input']): boolean {
  const isFile = (path: string): boolean => statSync(path, { throwIfNoEntry: false })?.isFile() === true;
  return pathsReadBy(input).every((path) => isUrl(path) || (!isStdin(path) && isFile(path)));
}

/** Whether the input is a stream whose bytes can be had only once. */
export function isPipe({ source }: Input, task: Task): boolean {
  return source.arrivesGradually && !canBeOpenedAgain(task.input);
}

function resourcesOf({ guard, store }: Context, { onWait }: InputRequest): SourceResources {
  return { guard, spill: store.spill, onWait };
}
