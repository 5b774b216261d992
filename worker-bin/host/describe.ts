/** An error from a user's function, in words, with the place in their module where there is one. */
export function describeError(error: unknown): string {
  const detached = process.argv[2] === 'detached';
  const name =
    error instanceof ReferenceError && detached
      ? /^(\S+) is not defined/.exec(error.message)?.[1]
      : undefined;
  if (name !== undefined)
    return `the function uses ${name}, a variable outside itself. It runs in a worker, from its source text alone: define ${name} inside it, or put both in a module`;
  const frames =
    error instanceof Error && !detached
      ? error.stack
          ?.split('\n')
          .filter((line) => /^\s+at /.test(line) && !/node:|\/dist\/workers\//.test(line))
      : undefined;
  const place = /(?<=^|[/(])[^/(]+:\d+(?=:\d+\)?$)/.exec(frames?.[0] ?? '')?.[0];
  return place === undefined ? String(error) : `${String(error)} (${place})`;
}

/** JSON.stringify would make `{}` of a Set or a promise, and nothing of a function. */
export function toJson(value: unknown, what: string): string {
  const lossy =
    typeof value === 'object' &&
    value !== null &&
    !Array.isArray(value) &&
    !('toJSON' in value) &&
    (Symbol.iterator in value || 'then' in value);
  const json = lossy ? undefined : JSON.stringify(value);
  if (json !== undefined) return json;
  const hint = value instanceof Promise ? '; combine must not be async' : '; make an array of it with [...]';
  throw new TypeError(`${what} is not a JSON value${lossy ? hint : ''}`);
}
