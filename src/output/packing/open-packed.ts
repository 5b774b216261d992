import { GangsawError, isShortage, reasonOf } from '../../model/errors.js';
import type { Sink } from '../sinks/sink.js';
import { PackingSink, type PackingSinkOptions } from './packing-sink.js';

/** Opens a sink that packs what it is given. A missing packer is found before any file is touched. */
export async function openPacked(
  output: Omit<PackingSinkOptions, 'emptyArchive'>,
  openInner: (packing: PackingSinkOptions) => Promise<Sink>,
): Promise<Sink> {
  const emptyArchive = await output.packers.emptyArchive(output.packing).catch((error: unknown) => {
    if (isShortage(error)) throw error;
    throw new GangsawError(`cannot write ${output.name}: ${reasonOf(error)}`);
  });
  const options = { ...output, emptyArchive };
  return new PackingSink(await openInner(options), options);
}
