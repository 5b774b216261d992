import type { SourceDescription } from '../../model/source.js';
import { patiently } from '../../posix/patiently.js';
import { isZip, nameOf, openStored, sourceOf } from '../sources/open-source.js';
import type { NamedSource, SourceResources } from '../sources/stored-input.js';

/** The files that one path stands for: itself, or those in a zip archive. The caller closes each in turn. */
export async function* openParts(
  description: SourceDescription,
  resources: SourceResources,
): AsyncGenerator<NamedSource> {
  const name = nameOf(description);
  const onWait = (): void => resources.onWait?.(() => {});
  const stored = await patiently(() => openStored(description, resources), onWait);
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
