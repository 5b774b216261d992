import { closeSync, createReadStream, openSync, renameSync } from 'node:fs';
import { PartialFile } from '../output/journal/partial-file.js';
import {
  ENDING_NOTE,
  PackingSink,
  type Ending,
  type PackingSinkOptions,
} from '../output/packing/packing-sink.js';
import { packingOfFile } from '../output/packing/packings.js';
import { prepareToReplace, syncDirectoryOf } from '../output/sinks/replace-file.js';
import type { JournalEntry, JournalState, Prefix } from '../protocol/journal-entries.js';

/**
 * Packs a partial file that release 0.1.0 began, which packed nothing, and returns the entries that say so.
 * The plain file lies at `plainPath` until the journal has those entries.
 */
export async function packPartial(
  path: string,
  plainPath: string,
  { jobs, written }: JournalState,
  options: PackingSinkOptions,
): Promise<JournalEntry[]> {
  const isPackedByCommand = packingOfFile(path) !== undefined;
  const ending: Ending = isPackedByCommand ? "the command's own" : 'our piece';
  const entries: JournalEntry[] = [{ kind: 'note', name: ENDING_NOTE, value: ending }];
  for (const job of jobs.keys())
    entries.push({ kind: 'note', name: `job ${job} packs its own output`, value: isPackedByCommand });
  if (isPackedByCommand) return entries;

  renameSync(path, plainPath);
  try {
    const packed = await pack(plainPath, written.bytes, path, options);
    return [...entries, { kind: 'written', ...packed, released: [] }];
  } catch (error) {
    renameSync(plainPath, path);
    throw error;
  }
}

async function pack(from: string, bytes: number, to: string, options: PackingSinkOptions): Promise<Prefix> {
  closeSync(openSync(to, 'wx', 0o600));
  const file = new PartialFile(to, { bytes: 0, crc: 0 });
  const sink = new PackingSink({ write: (buffers) => file.append(buffers), close: async () => {} }, options);
  try {
    for await (const chunk of createReadStream(from, { end: bytes - 1 })) await sink.write([chunk as Buffer]);
    await sink.close('complete');
    await prepareToReplace(file.fd, from);
    await syncDirectoryOf(to);
    return file.written;
  } finally {
    await sink.close('discarded');
    file.close();
  }
}
