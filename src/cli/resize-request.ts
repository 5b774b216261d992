/**
 * How `gangsaw resize` reaches a manager. It leaves the count in a file among the manager's temporary ones,
 * and sends a signal. The manager removes the file to say that it has taken the count.
 */
import { constants, fstatSync, readFileSync, rmSync } from 'node:fs';
import { tryFile } from '../posix/files/try-file.js';
import { workerCountError } from '../protocol/directives.js';

/** It does nothing to a process that does not listen for it, such as a program that uses the library. */
export const RESIZE_SIGNAL = 'SIGURG';

export function resizeRequestPath(tempPrefix: string): string {
  return `${tempPrefix}resize`;
}

export function acceptResizeRequests(tempPrefix: string, resize: (workers: number) => void): void {
  process.on(RESIZE_SIGNAL, () => {
    const path = resizeRequestPath(tempPrefix);
    const workers = readRequest(path);
    if (workers === undefined) return;
    resize(workers);
    // The sender may have given up waiting, and removed it.
    rmSync(path, { force: true });
  });
}

/** Any user can make a file in the temporary directory, so only one of this user's own is a request. */
function readRequest(path: string): number | undefined {
  return tryFile(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK, (fd) => {
    if (fstatSync(fd).uid !== process.getuid?.()) return undefined;
    const workers = Number(readFileSync(fd, 'utf8'));
    return workerCountError(workers) === undefined ? workers : undefined;
  });
}
