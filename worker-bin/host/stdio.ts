import { writeSync } from 'node:fs';

export function send(data: string | Buffer, fd: number = 1): void {
  const bytes = typeof data === 'string' ? Buffer.from(data) : data;
  for (let written = 0; written < bytes.length;) written += writeSync(fd, bytes, written);
}
