/** A check that stays on. `node:assert` takes milliseconds to load. */
export function invariant(holds: unknown, broken: string): asserts holds {
  if (!holds) throw new Error(`internal error: ${broken}`);
}
