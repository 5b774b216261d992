import { GangsawError } from '../../model/errors.js';

export function damaged(compression: string, reason: string): GangsawError {
  return new GangsawError(`the ${compression} archive is damaged: ${reason}`);
}

/** An error of zlib's or Brotli's says that the data is damaged. Any other is given back as it is. */
export function fromZlib(compression: string, error: unknown): unknown {
  const { code, message } = error as NodeJS.ErrnoException;
  return /^(Z_|ERR__ERROR_)/.test(code ?? '') ? damaged(compression, message) : error;
}
