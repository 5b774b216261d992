import { join } from 'node:path';
import { DoneList } from '../done-list.js';
import { isOutdatedJournal } from '../journal/outdated.js';

/** `watch` and `--output-dir` share one journal, so the two never write to one directory at once. */
export async function openJournalIn<Entry extends { readonly name: string }>(
  directory: string,
): Promise<DoneList<Entry>> {
  const path = join(directory, '.gangsaw-journal');
  if (isOutdatedJournal(path))
    await (await import('../../upgrade/directory-journal.js')).upgradeDirectory(path);
  return new DoneList(path, 'gangsaw-watch-journal', true);
}
