import { GangsawError, isShortage, reasonOf } from '../../model/errors.js';
import { FileSink } from '../sinks/file-sink.js';
import type { Sink } from '../sinks/sink.js';
import { ENDING_NOTE, PackingSink, type Ending, type PackingSinkOptions } from './packing-sink.js';

type PackedOutput = Omit<PackingSinkOptions, 'emptyArchive' | 'ending'>;

/** Opens a sink that packs what it is given. A missing packer is found before any file is touched. */
export async function openPacked(
  output: PackedOutput,
  openInner: (packing: PackingSinkOptions) => Promise<Sink>,
): Promise<Sink> {
  const emptyArchive = await output.packers.emptyArchive(output.packing).catch((error: unknown) => {
    if (isShortage(error)) throw error;
    throw new GangsawError(`cannot write ${output.name}: ${reasonOf(error)}`);
  });
  const options = { ...output, emptyArchive, ending: 'nothing' as const };
  const inner = await openInner(options);
  const ending = inner instanceof FileSink ? inner.resumed?.get(ENDING_NOTE) : undefined;
  return new PackingSink(inner, { ...options, ending: (ending as Ending | undefined) ?? 'nothing' });
}
