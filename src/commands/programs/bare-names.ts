/** Code in which any name may be a variable's: `$((A + B))`, and `{ A, B } = process.env`. */
const PLACES = [/\(\(.*?\)\)/g, /\{[^{}]*\}(?=\s*=\s*process\.env\b)/g];

/** The names by which a script may read the environment with no `$` or quote to mark them. */
export function bareNamesIn(text: string): string[] {
  const lists = PLACES.flatMap((place) => text.match(place) ?? []);
  return lists.flatMap((list) => list.match(/\w+/g) ?? []);
}
