import { writeSync } from 'node:fs';
import './signals.js';

export function send(data: string | Buffer, fd: number = 1): void {
  const bytes = typeof data === 'string' ? Buffer.from(data) : data;
  for (let written = 0; written < bytes.length;) written += writeSync(fd, bytes, written);
}

/** Ends a filter as a failure, and tells the manager why. */
export function failWith(reason: string): never {
  send(`${reason.replace(/\s+/g, ' ').slice(0, 1000)}\n`, 3);
  process.exit(1);
}
