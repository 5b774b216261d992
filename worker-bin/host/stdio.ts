import { writeSync } from 'node:fs';
import './signals.js';

export function send(data: string | Buffer, fd: number = 1): void {
  const bytes = typeof data === 'string' ? Buffer.from(data) : data;
  for (let written = 0; written < bytes.length;) written += writeSync(fd, bytes, written);
}

/** Why something failed, as one short line for the manager. */
export function reasonLine(reason: string): string {
  return reason.replace(/\s+/g, ' ').slice(0, 1000);
}

/** Ends a filter as a failure, and tells the manager why. */
export function failWith(reason: string): never {
  send(`${reasonLine(reason)}\n`, 3);
  process.exit(1);
}
