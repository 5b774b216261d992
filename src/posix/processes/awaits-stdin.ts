import { readFileSync, readdirSync, readlinkSync } from 'node:fs';

/** The number of the `read` system call on Linux. */
const READ_CALL: Partial<Record<string, string>> = { x64: '0', arm64: '63' };

/**
 * Whether a child can do nothing until we write to its stdin, whose other end is `pipe`: it is blocked in a
 * read of that, and has no other thread and no child. False wherever that cannot be seen.
 */
export function awaitsStdin(pid: number, pipe: number): boolean {
  try {
    const [call, fd] = readFileSync(`/proc/${pid}/syscall`, 'latin1').split(' ');
    return (
      call === READ_CALL[process.arch] &&
      readlinkSync(`/proc/${pid}/fd/${Number(fd)}`) === readlinkSync(`/proc/self/fd/${pipe}`) &&
      readdirSync(`/proc/${pid}/task`).length === 1 &&
      readFileSync(`/proc/${pid}/task/${pid}/children`, 'latin1') === ''
    );
  } catch {
    return false;
  }
}
