import { close } from 'node:fs';
import { KiB } from '../../model/limits.js';
import { readSome } from '../descriptor.js';
import { IS_LINUX, libc } from '../libc.js';

const IN_NONBLOCK_CLOEXEC = 0o4000 | 0o2000000;
const IN_MODIFY = 2;

/** Tells whether an open file has been written to on this host, whatever was done to its times. */
export class WriteWatch {
  readonly #inotifyFd: number;

  private constructor(inotifyFd: number) {
    this.#inotifyFd = inotifyFd;
  }

  /** Unset where the system has no inotify, or none to spare. */
  static open(fd: number): WriteWatch | undefined {
    const inotifyFd = IS_LINUX ? libc.inotifyInit(IN_NONBLOCK_CLOEXEC) : -1;
    if (inotifyFd < 0) return undefined;
    const watch = new WriteWatch(inotifyFd);
    if (libc.inotifyAdd(inotifyFd, `/proc/self/fd/${fd}`, IN_MODIFY) >= 0) return watch;
    watch.close();
    return undefined;
  }

  /** Whether there has been a write since the last call. Linux joins like events, so one read takes all. */
  takeWrites(): boolean {
    return readSome(this.#inotifyFd, Buffer.allocUnsafe(KiB)) > 0;
  }

  /** On another thread, since the kernel takes milliseconds over it. */
  close(): void {
    close(this.#inotifyFd, () => {});
  }
}
