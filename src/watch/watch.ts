import { watch } from 'chokidar';
import type { Manager } from '../manager/manager.js';
import { recipeOf } from '../manager/recipe.js';
import { reasonOf } from '../model/errors.js';
import { DoneList } from '../output/done-list.js';
import { Directories, type WatchOptions } from './directories.js';
import { FileJobs } from './file-jobs.js';

const JOURNAL_NAME = '.gangsaw-journal';

/** Makes a job of each file under a directory, and again when it changes. Resolves once the manager is stopped. */
export async function watchDirectory({ engine }: Manager, options: WatchOptions): Promise<void> {
  const { notice } = engine.context;
  const directories = new Directories(options);
  const recipe = await recipeOf(options.job);
  const journal = new DoneList(directories.outputPath(JOURNAL_NAME), 'gangsaw-watch-journal', true);
  const jobs = new FileJobs(engine, directories, options.job, recipe, journal);
  const watcher = watch(directories.input, { atomic: false, ignored: (path) => directories.isIgnored(path) });
  const onChange = (path: string): void => jobs.changed(directories.nameOf(path));
  watcher.on('add', onChange).on('change', onChange);
  watcher.on('error', (error) =>
    notice('warning', `cannot watch all of ${options.directory}: ${reasonOf(error)}`),
  );
  watcher.once('ready', () => notice('info', `watching ${options.directory}; Ctrl-C stops`));
  await engine.whenStopped;
  await watcher.close();
  await jobs.close();
  journal.close();
}
