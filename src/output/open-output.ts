import { open, statSync } from 'node:fs';
import { promisify } from 'node:util';
import { GangsawError, explain } from '../model/errors.js';
import { FdOutput } from './fd-output.js';
import type { FileOutputOptions } from './file-output.js';
import type { Output } from './output.js';
import { descriptorNamed, resolveTarget } from './paths.js';

/** A descriptor, a FIFO or a device is written through. A regular file is replaced once it is complete. */
export async function openOutput(target: string | number, options: FileOutputOptions): Promise<Output> {
  const fd = typeof target === 'number' ? target : descriptorNamed(target);
  if (fd !== undefined) return new FdOutput(fd, fd === 1 ? 'the output' : `descriptor ${fd}`, false);
  const path = String(target);
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (stats?.isDirectory()) throw new GangsawError(`cannot write ${path}: it is a directory`);
    if (stats && !stats.isFile()) return new FdOutput(await promisify(open)(path, 'w'), path, true);
    const { FileOutput } = await import('./file-output.js');
    return new FileOutput(path, resolveTarget(path), options);
  } catch (error) {
    throw explain(`cannot write ${path}`, error);
  }
}
