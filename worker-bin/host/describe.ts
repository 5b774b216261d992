/** An error from a user's function, in words, with the place in their module where there is one. */
export function describeError(error: unknown): string {
  const isDetached = process.argv[2] === 'detached';
  if (isDetached) return describeLostVariable(error) ?? String(error);
  const place = placeOf(error);
  return place === undefined ? String(error) : `${String(error)} (${place})`;
}

/** A function that was sent as source text has lost the variables around it. */
function describeLostVariable(error: unknown): string | undefined {
  if (!(error instanceof ReferenceError)) return undefined;
  const name = /^(\S+) is not defined/.exec(error.message)?.[1];
  if (name === undefined) return undefined;
  return (
    `the function uses ${name}, a variable outside itself. It runs in a worker, ` +
    `from its source text alone: define ${name} inside it, or put both in a module`
  );
}

/** The `file:line` of the innermost stack frame that is neither Node's nor gangsaw's. */
function placeOf(error: unknown): string | undefined {
  if (!(error instanceof Error)) return undefined;
  const frames = (error.stack ?? '').split('\n').filter((line) => /^\s+at /.test(line));
  const userFrame = frames.find((frame) => !/node:|\/dist\/workers\//.test(frame)) ?? '';
  return /(?<=^|[/(])[^/(]+:\d+(?=:\d+\)?$)/.exec(userFrame)?.[0];
}

/** Throws where JSON.stringify would lose the value: it makes `{}` of a Set or a promise. */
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
