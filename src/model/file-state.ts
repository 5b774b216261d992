import { KiB } from './limits.js';

/** A file's version covers all of its bytes up to this size, and only samples of a larger one. */
export const FULLY_SAMPLED_BYTES = 16 * KiB;

/** What `stat` says of a file, as plain data that a journal can hold. */
export interface FileState {
  /** Its inode and birth time. A device's number is left out, since a reboot can change it. */
  readonly file: string;
  readonly size: number;
  readonly mtimeNs: string;
  readonly ctimeNs: string;
  /** What moves the change time without a write: its links, mode and owner. */
  readonly attributes: string;
}

/** Whether one file has been written to between two looks, even if its modification time was put back. */
export function wasWritten(before: FileState, now: FileState): boolean {
  if (now.size !== before.size || now.mtimeNs !== before.mtimeNs) return true;
  return now.ctimeNs !== before.ctimeNs && now.attributes === before.attributes;
}
