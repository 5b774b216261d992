// What lies inside a source once it is unpacked, where its first bytes show more than plain records.
import type { Source } from '../model/source.js';
import { isTar, TAR_BLOCK_BYTES } from '../records/binary.js';
import { readRange } from './read.js';
import type { SourceResources } from './sources/stored-input.js';

/** The source itself, or the one file in it. Closing the result closes the source, as a failure does. */
export function onlyFileIn(source: Source, resources: SourceResources): Promise<Source> {
  return openedFrom(source, resources, async () => {
    if (!(await holdsTar(source))) return source;
    const { openOnlyFile } = await import('./archives/tar-files.js');
    return openOnlyFile(source, resources);
  });
}

/**
 * Gives what `open` makes of a source, which may mean a wait for its producer. The source is closed if that
 * fails or is given up.
 */
export async function openedFrom<Opened>(
  source: Source,
  { onWait }: SourceResources,
  open: () => Promise<Opened>,
): Promise<Opened> {
  let isOpening = true;
  function close(): void {
    if (isOpening) source.close();
    isOpening = false;
  }
  try {
    onWait?.(close);
    const opened = await open();
    if (!isOpening) throw new Error('the input is closed');
    isOpening = false;
    return opened;
  } finally {
    close();
  }
}

export async function holdsTar(source: Source): Promise<boolean> {
  await source.reach(1);
  const start = await readRange(source, { start: 0, end: TAR_BLOCK_BYTES });
  // A slow producer of text is not waited for. A tar starts with a name, which is padded with NULs.
  if (start.length === TAR_BLOCK_BYTES || !start.includes('\0\0')) return isTar(start);
  await source.reach(TAR_BLOCK_BYTES);
  return isTar(await readRange(source, { start: 0, end: TAR_BLOCK_BYTES }));
}
