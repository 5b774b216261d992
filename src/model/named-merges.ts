/** What `--merge` takes by name. Any other value is a command. */
const NAMED_MERGES = ['concat', 'sum'] as const;

export function isNamedMerge(value: string): value is (typeof NAMED_MERGES)[number] {
  return NAMED_MERGES.some((name) => name === value);
}
