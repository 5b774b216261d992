/** Half-open byte offsets. `end` is Infinity while a stream's size is unknown. */
export interface Range {
  readonly start: number;
  readonly end: number;
}

export function lengthOf(range: Range): number {
  return range.end - range.start;
}

export function totalLengthOf(ranges: readonly Range[]): number {
  return ranges.reduce((bytes, range) => bytes + lengthOf(range), 0);
}

/** An empty range, such as a flow's command has, overlaps itself. */
export function overlaps(one: Range, other: Range): boolean {
  if (one.start === other.start && one.end === other.end) return true;
  return one.start < other.end && other.start < one.end;
}
