import { setTimeout as sleep } from 'node:timers/promises';
import { isShortage } from '../../model/errors.js';
import type { Source, SourceDescription } from '../../model/source.js';
import { isZip, nameOf, openStored, sourceOf } from '../sources/open-source.js';
import type { SourceResources, StoredInput } from '../sources/stored-input.js';

/** How long an open waits for a descriptor, which running workers may all hold. */
const SHORTAGE = { retryMs: 100, tries: 600 };

export interface NamedSource {
  /** As messages give it. */
  readonly name: string;
  readonly source: Source;
}

/** The files that one path stands for: itself, or those in a zip archive. The caller closes each in turn. */
export async function* openParts(
  description: SourceDescription,
  resources: SourceResources,
): AsyncGenerator<NamedSource> {
  const name = nameOf(description);
  const stored = await openPatiently(description, resources);
  if (stored.kind === 'stream' || !description.decompresses || !(await isZip(stored))) {
    yield { name, source: await sourceOf(stored, description, resources) };
    return;
  }
  const archive = stored.source;
  try {
    const { membersOf, openMember } = await import('../archives/zip.js');
    for (const member of await membersOf(archive))
      yield { name: `${member.name} in ${name}`, source: await openMember(archive, member, resources) };
  } finally {
    archive.close();
  }
}

async function openPatiently(
  description: SourceDescription,
  resources: SourceResources,
): Promise<StoredInput> {
  for (let tries = 1; ; tries++) {
    try {
      return await openStored(description, resources);
    } catch (error) {
      if (!isShortage(error) || tries === SHORTAGE.tries) throw error;
    }
    resources.onWait?.(() => {});
    await sleep(SHORTAGE.retryMs);
  }
}
