import { GangsawError } from '../../model/errors.js';

export function damaged(compression: string, reason: string): GangsawError {
  return new GangsawError(`the ${compression} archive is damaged: ${reason}`);
}

/** An error of zlib's says that the data is damaged. Any other is given back as it is. */
export function fromZlib(compression: string, error: unknown): unknown {
  const { code, message } = error as NodeJS.ErrnoException;
  return code?.startsWith('Z_') ? damaged(compression, message) : error;
}
