import { readFileSync, readdirSync, type Dirent } from 'node:fs';
import { join, resolve } from 'node:path';
import { discardPartialRun } from '../output/partial-run.js';
import { SIDE_FILE } from '../output/paths.js';
import type { JournalEntry } from '../protocol/journal-entries.js';
import { readJournal } from '../protocol/journal-lines.js';
import { isWithin, type Directories } from './directories.js';

/**
 * Removes the partial outputs of a watch that was killed. None is ever resumed, and one whose input has since
 * been renamed or deleted would stay for good.
 */
export function removeLeftovers(directories: Directories): void {
  const paths = [directories.output];
  for (const directory of paths) {
    for (const entry of entriesOf(directory)) {
      const path = join(directory, entry.name);
      if (entry.isDirectory() && directories.isOutput(path)) paths.push(path);
      else if (SIDE_FILE.exec(entry.name)?.[1] === 'journal' && isLeftByWatch(path, directories))
        discardPartialRun(path.replace(SIDE_FILE, ''));
    }
  }
}

/** Another command's partial run may lie among the outputs. One that has done nothing yet is no loss. */
function isLeftByWatch(journalPath: string, directories: Directories): boolean {
  let bytes: Buffer;
  try {
    bytes = readFileSync(journalPath);
  } catch {
    // It is another user's.
    return false;
  }
  const read = readJournal<JournalEntry>('gangsaw-journal', bytes);
  const watched = [directories.input, resolve(directories.givenPath('.'))];
  const isOurs = (entry: JournalEntry): boolean =>
    entry.kind !== 'job' || watched.some((directory) => isWithin(entry.input, directory));
  return read.kind === 'read' && read.entries.every(isOurs);
}

/** A directory that cannot be read holds nothing of ours. */
function entriesOf(directory: string): Dirent[] {
  try {
    return readdirSync(directory, { withFileTypes: true });
  } catch {
    return [];
  }
}
