import { GangsawError, reasonOf } from '../../model/errors.js';

export function damaged(reason: string): GangsawError {
  return new GangsawError(`the Parquet file is damaged: ${reason}`);
}

/** The last footer of files that were joined by `cat` may well fit the first one's rows. */
export function severalFiles(): GangsawError {
  return damaged('it is several files, one after another');
}

export function unsupported(what: string): GangsawError {
  return new GangsawError(`gangsaw cannot read this Parquet file: ${what}`);
}

/** The library meets damage as any error at all, such as a read past a buffer's end. */
export function fromLibrary(error: unknown, where: string): GangsawError {
  if (error instanceof GangsawError) return error;
  const reason = reasonOf(error).replace(/^parquet /, '');
  return reason.startsWith('unsupported') ? unsupported(reason) : damaged(`${where}: ${reason}`);
}
