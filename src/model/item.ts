/** Under --each, the variable that holds the record. */
export const ITEM_VARIABLE = 'GANGSAW_ITEM';

/** What one record gives its command: the values of that variable, and of one for each placeholder. */
export type Item = Readonly<Record<string, string>>;

const MARKER = /\{\$(GANGSAW_ITEM(?:_\d+)?)\}/g;

/** Puts each value in place of its `markerOf`. */
export function argumentsFor(argv: readonly string[], item: Item): string[] {
  return argv.map((word) => word.replace(MARKER, (marker, variable: string) => item[variable] ?? marker));
}
