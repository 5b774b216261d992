/** Sorted lines that a reducer must get together, with their newlines and a character for each byte. */
export type KeyGroup = readonly string[];

/** How many lines each group gives, in turn. Neither rises nor falls, so a ranking by count shows. */
const GROUP_SIZES = { usual: [2, 7, 1, 4, 3], other: [7, 1, 5, 2, 6] };

/** The groups, each with its lines repeated or thinned to a size of the pattern. */
export function resized(groups: readonly KeyGroup[], pattern: keyof typeof GROUP_SIZES): KeyGroup[] {
  const sizes = GROUP_SIZES[pattern];
  return groups.map((lines, index) => {
    const size = sizes[index % sizes.length] ?? 1;
    return Array.from({ length: size }, (_, line) => lines[Math.floor((line * lines.length) / size)] ?? '');
  });
}

/** The lines as `LC_ALL=C sort` gives them. */
export function sortedInput(lines: readonly string[]): Buffer {
  const sorted = lines.map((line) => line.replace(/\n$/, '')).sort();
  return Buffer.from(sorted.map((line) => `${line}\n`).join(''), 'latin1');
}

export function keyOf(line: string): string {
  const tab = line.indexOf('\t');
  return tab < 0 ? line : line.slice(0, tab);
}
