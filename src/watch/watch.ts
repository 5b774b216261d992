import { setTimeout as sleep } from 'node:timers/promises';
import type { JobHost } from '../manager/job-host.js';
import { reasonOf } from '../model/errors.js';
import { isSameIdentity } from '../input/changes/identity-changes.js';
import { openJournalIn } from '../output/directory/open-journal.js';
import { Directories, type WatchOptions } from './directories.js';
import { FileJobs } from './file-jobs.js';
import { Outputs, type FileEntry } from './outputs.js';
import { Tree } from './tree.js';
import { WatchedCommand, snapshotOf } from './watched-command.js';

const SCRIPT_POLL_MS = 500;

/**
 * Makes a job of each file under a directory, and again when it or the command changes,
 * until the manager is stopped.
 */
export async function watchDirectory(host: JobHost, options: WatchOptions): Promise<void> {
  const { notice } = host;
  const warnOnce = (text: string): void => notice('warning', text, text);
  const directories = new Directories(options);
  const command = new WatchedCommand(await snapshotOf(options.job));
  const journal = await openJournalIn<FileEntry>(directories.output);
  if ([...journal.values()].some(({ outdated }) => outdated !== undefined))
    (await import('../upgrade/watch-journal.js')).upgradeWatch(journal, directories, command.current);
  const jobs = new FileJobs(host, directories, command, new Outputs(directories, journal));
  const tree = new Tree(directories.input, {
    isIgnored: (path) => directories.isIgnored(path),
    changed: (path) => jobs.changed(directories.nameOf(path)),
    unreadable: (path, error) =>
      warnOnce(`cannot read ${directories.givenPath(directories.nameOf(path))}: ${reasonOf(error)}`),
    unwatchable: (error) =>
      notice(
        'warning',
        `some changes in ${options.directory} will be seen late: ${reasonOf(error)}`,
        'unwatchable',
      ),
  });
  void tree.scan().then(
    () => notice('info', `watching ${options.directory}; Ctrl-C stops`),
    (error: unknown) => host.stop(error),
  );
  await followEdits(host, command, () => {
    for (const path of tree.files()) jobs.changed(directories.nameOf(path));
  });
  tree.close();
  await jobs.close();
  journal.close();
}

/** Reloads the command after each edit of one of its scripts, until the engine is stopped. */
async function followEdits(host: JobHost, command: WatchedCommand, onEdit: () => void): Promise<void> {
  const stopping = new AbortController();
  void host.whenStopped.then(() => stopping.abort());
  while (!host.stopped) {
    try {
      await sleep(SCRIPT_POLL_MS, undefined, { signal: stopping.signal });
      if (command.takeChangeOfReads()) onEdit();
      if (!command.isEdited) continue;
      const { identity } = command.current;
      await command.reload();
      if (!isSameIdentity(identity, command.current.identity))
        host.notice('info', "the command's script has changed; doing every file again");
      // Even if its content is the same: a job may have failed while the script was being written.
      onEdit();
    } catch (error) {
      if (!host.stopped) host.notice('error', reasonOf(error), reasonOf(error));
    }
  }
}
