/** Runs of anything but ASCII white space. Letter case and punctuation are kept. */
export function wordsOf(record: string): string[] {
  return record.match(/[^ \t\n\v\f\r]+/g) ?? [];
}
