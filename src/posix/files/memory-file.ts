import { IS_LINUX, libc } from '../libc.js';

const MFD_CLOEXEC = 1;

/** A file with no name that lies in memory. Unset where the system gives none. */
export function openMemoryFile(): number | undefined {
  const fd = IS_LINUX ? libc.memfdCreate('gangsaw', MFD_CLOEXEC) : -1;
  return fd < 0 ? undefined : fd;
}
