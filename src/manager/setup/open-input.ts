import { statSync } from 'node:fs';
import { onlyFileIn } from '../../input/contents.js';
import { describeSource, openSource } from '../../input/sources/open-source.js';
import type { SourceResources } from '../../input/sources/stored-input.js';
import type { Source } from '../../model/source.js';
import { isStdin } from '../../model/stdin.js';
import { isUrl } from '../../model/url.js';
import type { CommandSpec } from '../command/command-spec.js';
import { pathsReadBy, type Task } from '../task.js';
import { rowsIfWanted } from './open-container.js';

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
