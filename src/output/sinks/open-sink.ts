import { mkdirSync, open, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { promisify } from 'node:util';
import { GangsawError, explain, reasonOf } from '../../model/errors.js';
import { isS3, publicPath } from '../../model/url.js';
import { isOutdatedJournal } from '../journal/outdated.js';
import { fdNamedBy, resolveTarget, sideFiles } from '../paths.js';
import { FdSink } from './fd-sink.js';
import type { FileSinkOptions } from './file-sink.js';
import type { Sink } from './sink.js';

/** A descriptor, a FIFO or a device is written through. A regular file is replaced once it is complete. */
export async function openSink(target: string | number, options: FileSinkOptions): Promise<Sink> {
  const fd = typeof target === 'number' ? target : fdNamedBy(target);
  if (fd !== undefined) return new FdSink(fd, fd === 1 ? 'the output' : `descriptor ${fd}`, 'borrowed');
  const path = String(target);
  if (isS3(path)) return openS3Sink(path, options);
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (stats?.isDirectory()) throw new GangsawError(`cannot write ${path}: it is a directory`);
    if (stats && !stats.isFile()) {
      const opened = await promisify(open)(path, 'w');
      return new FdSink(opened, path, 'owned');
    }
    const file = resolveTarget(path);
    if (options.resume && isOutdatedJournal(sideFiles(file).journal))
      await (await import('../../upgrade/output-journal.js')).upgradeOutput(path, file, options);
    const { FileSink } = await import('./file-sink.js');
    return new FileSink(path, file, options);
  } catch (error) {
    throw explain(`cannot write ${path}`, error);
  }
}

/** The output is built and journalled on this host, as any file is, and is uploaded once it is complete. */
async function openS3Sink(url: string, options: FileSinkOptions): Promise<Sink> {
  const { S3Output } = await import('../s3/upload.js');
  const { FileSink } = await import('./file-sink.js');
  const name = publicPath(url);
  try {
    const remote = new S3Output(url, options.signal());
    await remote.requireWritable();
    const standIn = resolveTarget(url);
    mkdirSync(dirname(standIn), { recursive: true, mode: 0o700 });
    return new FileSink(name, standIn, { ...options, remote });
  } catch (error) {
    if (error instanceof GangsawError && error.message.includes(name)) throw error;
    throw new GangsawError(`cannot write ${name}: ${reasonOf(error)}`, undefined, { cause: error });
  }
}
