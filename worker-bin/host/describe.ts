/** An error from a user's map, combine or reduce, in words. */
export function describeError(error: unknown): string {
  const name = error instanceof ReferenceError && process.argv[2] === 'detached' ? /^(\S+) is not defined/.exec(error.message)?.[1] : undefined;
  if (name === undefined) return String(error);
  return `the function uses ${name}, a variable outside itself. It runs in a worker, from its source text alone: define ${name} inside it, or put both in a module`;
}
