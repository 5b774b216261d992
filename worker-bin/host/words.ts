const TAB = 0x09;
const CR = 0x0d;
const SPACE = 0x20;

/**
 * Pairs each word with `value`.
 * A word is a run of anything but ASCII white space; letter case and punctuation are kept.
 */
export function pairWords<Value>(record: string, value: Value): [string, Value][] {
  const pairs: [string, Value][] = [];
  for (let start = 0, end = 0; end <= record.length; end++) {
    const code = end < record.length ? record.charCodeAt(end) : SPACE;
    const isWhiteSpace = code === SPACE || (code >= TAB && code <= CR);
    if (!isWhiteSpace) continue;
    if (end > start) pairs.push([record.slice(start, end), value]);
    start = end + 1;
  }
  return pairs;
}
