export function times(title, seconds) {
  console.log(
    `\n${title}\n  ${Object.entries(seconds)
      .map(([name, time]) => `${name} ${time.toFixed(3)} s`)
      .join(', ')}`,
  );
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
