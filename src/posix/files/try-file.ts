import { closeSync, openSync, readFileSync, type OpenMode } from 'node:fs';

/** What `use` makes of a file while it is open. Unset where the file cannot be opened, or `use` throws. */
export function tryFile<Result>(
  path: string,
  flags: OpenMode,
  use: (fd: number) => Result,
): Result | undefined {
  let fd: number | undefined;
  try {
    fd = openSync(path, flags);
    return use(fd);
  } catch {
    return undefined;
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}

/** Empty where the file cannot be read, as those of /proc and /sys cannot outside Linux. */
export function textAt(path: string): string {
  return tryFile(path, 'r', (fd) => readFileSync(fd, 'utf8')) ?? '';
}
