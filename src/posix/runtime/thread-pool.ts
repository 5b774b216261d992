import { access } from 'node:fs';
import { availableParallelism } from 'node:os';
import { shareArenasUnderLimit } from './thread-room.js';

const LIBUV_THREADS_DEFAULT = 4;

/**
 * Starts Node's thread pool, if nothing has yet. Node would do so at the pool's first use, and aborts if the
 * workers have used up the processes by then. gzip outputs are packed there, so it gets a thread for each
 * worker that has a core.
 */
export function startThreadPool(workers: number): void {
  shareArenasUnderLimit();
  const threads = Math.min(workers, availableParallelism());
  const setsSize = threads > LIBUV_THREADS_DEFAULT && process.env.UV_THREADPOOL_SIZE === undefined;
  if (setsSize) process.env.UV_THREADPOOL_SIZE = String(threads);
  access('.', () => {});
  // libuv has read the variable, and workers are not to inherit it.
  if (setsSize) delete process.env.UV_THREADPOOL_SIZE;
}
