import { closeSync, existsSync, openSync } from 'node:fs';
import { isAbsolute } from 'node:path';
import { crc32 } from 'node:zlib';
import { Refusal } from '../model/errors.js';
import { MiB } from '../model/limits.js';
import { readAt } from '../posix/descriptor.js';
import { replay, type JournalEntry, type Past, type Written } from '../protocol/journal-entries.js';
import { JOURNAL_VERSION, readJournal } from '../protocol/journal-lines.js';
import { withoutOutdatedReducers } from '../protocol/journal-migration.js';

/** What a journal says, if it is ours and still true. Unset where there is nothing to carry on from. */
export function readPast(
  name: string,
  journal: Buffer,
  partialPath: string,
  versionAt: (path: string) => string | undefined,
): (Past & { journalBytes: number }) | undefined {
  const read = readJournal<JournalEntry>('gangsaw-journal', journal);
  if (read.kind === 'foreign') throw new Refusal(name, 'its journal was not written by gangsaw');
  if (read.kind === 'unknownVersion')
    throw new Refusal(
      name,
      `its journal has version ${read.version}, and this gangsaw reads version ${JOURNAL_VERSION}`,
    );
  if (read.kind !== 'read') return undefined;
  const past = replay(withoutOutdatedReducers(read.entries));
  for (const {
    identity: { input, version },
  } of past.jobs.values()) {
    if (version === undefined)
      throw new Refusal(
        name,
        `the input ${input} was a pipe, and nothing can show that a pipe brings the same bytes again`,
      );
    if (isAbsolute(input) && versionAt(input) !== version)
      throw new Refusal(name, `the input ${input} has changed`);
  }
  if (!existsSync(partialPath)) return undefined;
  if (!holds(partialPath, past.written))
    throw new Refusal(name, 'the partial output is not the one that the journal describes');
  return { ...past, journalBytes: read.bytes };
}

function holds(path: string, written: Written): boolean {
  const fd = openSync(path, 'r');
  try {
    const scratch = Buffer.allocUnsafeSlow(MiB);
    let crc = 0;
    for (let offset = 0; offset < written.bytes; offset += MiB) {
      const chunk = scratch.subarray(0, written.bytes - offset);
      if (readAt(fd, chunk, offset) < chunk.length) return false;
      crc = crc32(chunk, crc);
    }
    return crc === written.crc;
  } finally {
    closeSync(fd);
  }
}
