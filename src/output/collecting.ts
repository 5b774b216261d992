import { Destination } from './destination.js';

/** A destination that keeps what it is given in memory. */
export function collecting(): { destination: Destination; bytes: () => Buffer } {
  const chunks: Buffer[] = [];
  const destination = new Destination(() =>
    Promise.resolve({
      write: (buffers) => Promise.resolve(void chunks.push(Buffer.concat(buffers))),
      close: () => Promise.resolve(),
    }),
  );
  return { destination, bytes: () => Buffer.concat(chunks) };
}
