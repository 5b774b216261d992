// What threads cost under `ulimit`, which batch schedulers and shared hosts set.
import koffi from 'koffi';
import { textAt } from '../files/try-file.js';

/** Under a lower `ulimit -u`, a thread may take the place of a process that a worker needs. */
const PROCESSES_MIN = 256;
/** The same for `ulimit -n`, since a thread's event loop has descriptors of its own. */
const OPEN_FILES_MIN = 256;
const M_ARENA_MAX = -8;

let limitsTable: string | undefined;

/** Infinity where there is no limit, or none is known. */
function softLimitOf(resource: 'address space' | 'data size' | 'processes' | 'open files'): number {
  limitsTable ??= textAt('/proc/self/limits');
  const digits = new RegExp(String.raw`^Max ${resource} +(\d+)`, 'm').exec(limitsTable)?.[1];
  return digits === undefined ? Infinity : Number(digits);
}

/**
 * Whether the limits leave room for a JavaScript thread that the process can do without. V8 reserves hundreds
 * of megabytes of address space for each, and aborts the process if they are refused.
 */
export function hasRoomForThreads(): boolean {
  const isMemoryLimited = softLimitOf('address space') < Infinity || softLimitOf('data size') < Infinity;
  if (isMemoryLimited) return false;
  return softLimitOf('processes') >= PROCESSES_MIN && softLimitOf('open files') >= OPEN_FILES_MIN;
}

/**
 * glibc reserves 64 MiB of address space for each thread that allocates, until `ulimit -v` leaves none for
 * V8's heap. Under that limit, this makes threads share the arenas that there are.
 */
export function shareArenasUnderLimit(): void {
  if (softLimitOf('address space') === Infinity) return;
  try {
    koffi.load(null).func('int mallopt(int parameter, int value)')(M_ARENA_MAX, 1);
  } catch {
    // A libc with no mallopt has no such arenas.
  }
}
