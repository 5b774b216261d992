import type { SourceDescription } from '../../model/source.js';
import { patiently } from '../../posix/patiently.js';
import { holdsTar, openedFrom } from '../contents.js';
import { isZip, nameOf, openStored, sourceOf } from '../sources/open-source.js';
import type { NamedSource, SourceResources } from '../sources/stored-input.js';

/** The files that one path stands for: itself, or those in an archive. The caller closes each in turn. */
export async function* openParts(
  description: SourceDescription,
  resources: SourceResources,
): AsyncGenerator<NamedSource> {
  const name = nameOf(description);
  const onWait = (): void => resources.onWait?.(() => {});
  const stored = await patiently(() => openStored(description, resources), onWait);
  if (stored.kind === 'stream' || !description.decompresses || !(await isZip(stored))) {
    const source = await sourceOf(stored, description, resources);
    const isTar = description.decompresses && (await openedFrom(source, resources, () => holdsTar(source)));
    if (!isTar) return yield { name, source };
    const { openFiles } = await import('../archives/tar-files.js');
    for await (const file of openFiles(source, resources))
      yield { name: `${file.contentName} in ${name}`, source: file };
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
