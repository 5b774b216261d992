import { statfsSync } from 'node:fs';

/** Whether this user can write no further block to the file system that holds `path`. */
export function isDiskFull(path: string): boolean {
  const { blocks, bfree, bavail } = statfsSync(path);
  return blocks > 0 && (process.getuid?.() === 0 ? bfree : bavail) === 0;
}
