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
