import { getSystemErrorMap } from 'node:util';

export const STATUS = {
  usage: 2,
  rejects: 123,
  timeout: 124,
  gangsaw: 125,
  cannotRun: 126,
  notFound: 127,
} as const;

/** An error whose message is fit to show, with the exit status that goes with it. */
export class GangsawError extends Error {
  override readonly name = 'GangsawError';
  readonly status: number;

  constructor(message: string, status: number = STATUS.gangsaw, options?: ErrorOptions) {
    super(message, options);
    this.status = status;
  }
}

/** An output's journal does not fit this run, so no job that shares the output may go on. */
export class Refusal extends GangsawError {
  constructor(output: string, why: string) {
    super(
      `cannot resume ${output}: ${why}. The partial run is kept; leave out --resume to start over`,
      STATUS.usage,
    );
  }
}

export function usageError(message: string): GangsawError {
  return new GangsawError(message, STATUS.usage);
}

/** Puts what was being done in front of a system error. A GangsawError already says so, and is kept. */
export function explain(doing: string, error: unknown): GangsawError {
  if (error instanceof GangsawError) return error;
  return new GangsawError(`${doing}: ${reasonOf(error)}`, STATUS.gangsaw, { cause: error });
}

/** The `ENOENT`-style code of an error, or of its cause. */
export function codeOf(error: unknown): string | undefined {
  if (!(error instanceof Error)) return undefined;
  return (error as NodeJS.ErrnoException).code ?? codeOf(error.cause);
}

/** "no such file or directory", without the call and the path that Node adds. */
export function reasonOf(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  const { errno, syscall } = error as NodeJS.ErrnoException;
  if (syscall === undefined || errno === undefined) return error.message;
  const [, description] = getSystemErrorMap().get(errno) ?? [];
  return description ?? error.message;
}

/** Whether descriptors, processes or memory ran out. It is worth trying again once something has ended. */
export function isShortage(error: unknown): boolean {
  return ['EMFILE', 'ENFILE', 'EAGAIN', 'ENOMEM'].includes(codeOf(error) ?? '');
}
