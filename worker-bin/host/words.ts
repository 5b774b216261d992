/** Each word with `value`. A word is a run of anything but ASCII white space; letter case and punctuation are kept. */
export function pairWords<Value>(record: string, value: Value): [string, Value][] {
  const pairs: [string, Value][] = [];
  for (let start = 0, end = 0; end <= record.length; end++) {
    const code = end < record.length ? record.charCodeAt(end) : 32;
    if (code !== 32 && (code < 9 || code > 13)) continue;
    if (end > start) pairs.push([record.slice(start, end), value]);
    start = end + 1;
  }
  return pairs;
}
