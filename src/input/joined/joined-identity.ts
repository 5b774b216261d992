import { createHash } from 'node:crypto';
import { accessSync, constants, fstatSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import { GangsawError, reasonOf } from '../../model/errors.js';
import type { FileState } from '../../model/file-state.js';
import type { SourceDescription, SourceIdentity } from '../../model/source.js';
import { isStdin } from '../../model/stdin.js';
import { nextTurn } from '../../model/time.js';
import { stateOf } from '../changes/fingerprint.js';
import { pathVersionAt } from '../changes/path-version.js';
import { whyUnopened } from '../sources/open-path.js';
import { nameOf } from '../sources/open-source.js';
import type { SourceResources } from '../sources/stored-input.js';

/**
 * The identity of several inputs in their order. It throws for a file that is missing, before any is read.
 */
export async function joinedIdentityOf(
  descriptions: readonly SourceDescription[],
  resources: SourceResources,
): Promise<SourceIdentity> {
  const hash = createHash('sha256');
  const fileStates: FileState[] = [];
  let hasVersion = true;
  for (const description of descriptions) {
    const { name, version, fileState } = await lookAt(description, resources);
    hash.update(`${name}\0${version}\0`);
    if (version === undefined) hasVersion = false;
    if (fileState) fileStates.push(fileState);
    await nextTurn();
  }
  const version = hasVersion ? `joined ${hash.digest('hex').slice(0, 32)}` : undefined;
  return { version: () => version, partStates: fileStates };
}

interface Look {
  readonly name: string;
  readonly version: string | undefined;
  readonly fileState?: FileState;
}

async function lookAt(description: SourceDescription, { onWait }: SourceResources): Promise<Look> {
  const { kind, path } = description;
  const name = nameOf(description);
  if (kind === 'url') {
    const { versionAtUrl } = await import('../http/open-url.js');
    return { name, version: await versionAtUrl(path, onWait) };
  }
  try {
    const stats = isStdin(path) ? fstatSync(0, { bigint: true }) : statSync(path, { bigint: true });
    if (stats.isDirectory()) throw new Error('it is a directory; here, name the files in it');
    const fileState = stats.isFile() ? stateOf(stats) : undefined;
    if (isStdin(path)) return { name, version: undefined, fileState };
    accessSync(path, constants.R_OK);
    return { name: resolve(path), version: pathVersionAt(path), fileState };
  } catch (error) {
    throw new GangsawError(`${name}: cannot read it: ${reasonOf(whyUnopened(path, error))}`);
  }
}
