import { fstatSync } from 'node:fs';
import { closeFd, duplicateFrom, positionOf } from '../descriptor.js';

/** How far a run has read in a file, by a copy of the descriptor that it was last given. */
export class ReadPosition {
  #fd: number | undefined;

  /** From 0 to 1. Unset while no descriptor is followed. */
  get share(): number | undefined {
    const fd = this.#fd;
    return fd === undefined ? undefined : Math.min(1, positionOf(fd) / Math.max(1, fstatSync(fd).size));
  }

  follow(fd: number): void {
    this.close();
    this.#fd = duplicateFrom(fd, 0);
  }

  close(): void {
    if (this.#fd !== undefined) closeFd(this.#fd);
    this.#fd = undefined;
  }
}
