import { GangsawError, reasonOf } from '../../model/errors.js';

export function isOutOfMemory(error: unknown): boolean {
  return messagesOf(error).some((message) => /\bOOM\b/.test(message));
}

/**
 * Whether the Redis user lacks a permission. Inside a script, Redis 6 and 7.0 say so without the NOPERM code.
 */
export function isPermissionDenied(error: unknown): boolean {
  return permissionMessageOf(error) !== undefined;
}

/** Puts an error from Redis into words. Any other error is returned as it is. */
export function explainRedisError(serverName: string, error: unknown): unknown {
  if (isOutOfMemory(error))
    return new GangsawError(`Redis at ${serverName} is full; raise its maxmemory, or run fewer workers`);
  const denial = permissionMessageOf(error);
  if (denial !== undefined) return permissionError(serverName, denial);
  if (error instanceof Error && error.name === 'ReplyError')
    return new GangsawError(`Redis at ${serverName} says: ${error.message}`);
  return error;
}

export function permissionError(serverName: string, detail: string): GangsawError {
  return new GangsawError(
    `the user of Redis at ${serverName} lacks a permission (${detail}); ` +
      'the ACL rules "~gangsaw:* +@all -@dangerous" give all that is needed',
  );
}

function permissionMessageOf(error: unknown): string | undefined {
  return messagesOf(error).find((message) => /\bNOPERM\b|The user executing the script/.test(message));
}

/** A failed transaction carries the errors of its commands in `previousErrors`. */
function messagesOf(error: unknown): string[] {
  const { previousErrors = [] } = (error ?? {}) as { previousErrors?: unknown[] };
  return [error, ...previousErrors].map(reasonOf);
}
