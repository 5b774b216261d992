/** Every round's seconds, by the medians that a race has given. */
export const ALL_ROUNDS = new WeakMap();

export function times(title, seconds) {
  console.log(`\n${title}`);
  for (const [name, time] of Object.entries(seconds)) {
    const rounds = ALL_ROUNDS.get(seconds)?.[name];
    const spread = rounds && ` (${Math.min(...rounds).toFixed(3)} to ${Math.max(...rounds).toFixed(3)})`;
    console.log(`  ${name} ${time.toFixed(3)} s${spread ?? ''}`);
  }
}

/** A figure, with its target where it has one. */
export function figure(name, value, { atMost, atLeast, digits = 2 } = {}) {
  const target = atMost ?? atLeast;
  const met = atMost === undefined ? value >= atLeast : value <= atMost;
  const verdict =
    target === undefined
      ? ''
      : `  (${atMost === undefined ? 'at least' : 'at most'} ${target}: ${met ? 'met' : 'MISSED'})`;
  console.log(`  ${name}: ${value.toFixed(digits)}${verdict}`);
}
