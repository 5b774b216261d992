import { GangsawError, isShortage, reasonOf } from '../../model/errors.js';
import { MiB } from '../../model/limits.js';
import { readAt } from '../../posix/descriptor.js';
import { FdSink } from '../sinks/fd-sink.js';
import { FileSink } from '../sinks/file-sink.js';
import type { Sink } from '../sinks/sink.js';
import type { Packers } from './packers.js';
import { ENDING_NOTE, PackingSink, type Ending, type PackingSinkOptions } from './packing-sink.js';
import { MAGIC_BYTES, packingShownBy, type Packing } from './packings.js';

export interface PackedOutput {
  readonly name: string;
  readonly packing: Packing;
  readonly packers: Packers;
  readonly notice: (text: string) => void;
}

/** Opens a sink that packs what it is given. A missing packer is found before any file is touched. */
export async function openPacked(output: PackedOutput, openInner: () => Promise<Sink>): Promise<Sink> {
  const emptyArchive = await output.packers.emptyArchive(output.packing).catch((error: unknown) => {
    if (isShortage(error)) throw error;
    throw new GangsawError(`cannot write ${output.name}: ${reasonOf(error)}`);
  });
  const options = { ...output, emptyArchive, ending: 'nothing' as const };
  const inner = await openInner();
  if (!(inner instanceof FileSink) || !inner.resumed) return new PackingSink(inner, options);
  const ending = inner.resumed.get(ENDING_NOTE) as Ending | undefined;
  if (ending !== undefined) return new PackingSink(inner, { ...options, ending });
  // Release 0.1.0 packed nothing. Its partial file is finished as it was begun, and then packed whole.
  inner.convertAtEnd((fromFd, toFd) => packFile(fromFd, toFd, options));
  return inner;
}

async function packFile(fromFd: number, toFd: number, options: PackingSinkOptions): Promise<void> {
  const sink = new PackingSink(new FdSink(toFd, options.name, 'borrowed'), options);
  const scratch = Buffer.allocUnsafeSlow(MiB);
  const readFrom = (offset: number): Buffer => scratch.subarray(0, readAt(fromFd, scratch, offset));
  const isPacked = packingShownBy(readFrom(0).subarray(0, MAGIC_BYTES)) !== undefined;
  try {
    for (let offset = 0; ; offset += scratch.length) {
      const chunk = readFrom(offset);
      if (chunk.length === 0) break;
      await (isPacked ? sink.writeAsIs([chunk]) : sink.write([chunk]));
    }
  } catch (error) {
    await sink.close('discarded');
    throw error;
  }
  await sink.close('complete');
}
