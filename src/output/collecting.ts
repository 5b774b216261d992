import { isUtf8 } from 'node:buffer';
import { GangsawError } from '../model/errors.js';
import { Destination } from './destination.js';

/** A destination that keeps what it is given in memory. `text` throws if those bytes are not UTF-8. */
export function collecting(): { destination: Destination; bytes: () => Buffer; text: () => string } {
  const chunks: Buffer[] = [];
  const destination = new Destination(() =>
    Promise.resolve({
      write: (buffers) => {
        chunks.push(Buffer.concat(buffers));
        return Promise.resolve();
      },
      close: () => Promise.resolve(),
    }),
  );
  const bytes = (): Buffer => Buffer.concat(chunks);
  return { destination, bytes, text: () => textOf(bytes()) };
}

function textOf(bytes: Buffer): string {
  if (isUtf8(bytes)) return bytes.toString();
  const lines = bytes.toString('latin1').split('\n');
  const line = lines.findIndex((text) => !isUtf8(Buffer.from(text, 'latin1'))) + 1;
  throw new GangsawError(
    `line ${line} of the output is not UTF-8, so it cannot be given as text; ` +
      'send it elsewhere with `output`',
  );
}
