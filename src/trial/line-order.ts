type Comparison = (one: string, other: string) => number;

const byBytes: Comparison = (one, other) => Number(one > other) - Number(one < other);

const COMPARISONS: readonly Comparison[] = [
  byBytes,
  (one, other) => byBytes(one.toLowerCase(), other.toLowerCase()),
  (one, other) => Number.parseFloat(one) - Number.parseFloat(other),
  (one, other) => one.length - other.length,
];

/** Whether some column rises or falls all the way, as in a ranking. A hash table's order does neither. */
export function isSortedByAColumn(lines: readonly string[]): boolean {
  const rows = lines.map((line) => line.trim().split(/[\t ,;]+/));
  const width = Math.min(...rows.map((row) => row.length));
  for (let column = 0; column < width; column++) {
    const values = rows.map((row) => row[column] ?? '');
    if (COMPARISONS.some((compare) => isMonotonic(values, compare))) return true;
  }
  return false;
}

function isMonotonic(values: readonly string[], compare: Comparison): boolean {
  const steps = values.slice(1).map((value, index) => compare(value, values[index] ?? ''));
  const hasStep = steps.some((step) => step !== 0);
  return hasStep && (steps.every((step) => step >= 0) || steps.every((step) => step <= 0));
}
