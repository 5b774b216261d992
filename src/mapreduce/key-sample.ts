import { readRangeSync } from '../input/read.js';
import { KiB } from '../model/limits.js';
import type { Source } from '../model/source.js';
import type { KeyGroup } from '../trial/key-groups.js';
import { BY_LINE, lineStartsAcross } from './shuffle.js';
import { lineAt, lineStart, searchLines } from './sorted-lines.js';

const PLACES = 24;
const GROUPS_AT_A_PLACE = 5;
const LINES_IN_A_GROUP = 7;
/** A group with longer lines than this is left out. */
const GROUP_BYTES_MAX = 256 * KiB;

/**
 * Groups of lines from all over the sorted runs, in order. A group is what no splitter would part: one key's
 * lines, or those of several keys with one first word.
 */
export function sampleKeyGroups(runs: readonly Source[]): KeyGroup[] {
  const groups = new Map<string, KeyGroup>();
  for (const { run, start } of lineStartsAcross(runs, PLACES)) addGroupsFrom(run, start, groups);
  return [...groups].sort(([one], [other]) => (one < other ? -1 : 1)).map(([, group]) => group);
}

function addGroupsFrom(run: Source, from: number, groups: Map<string, KeyGroup>): void {
  let start = from;
  for (let count = 0; count < GROUPS_AT_A_PLACE && start < run.size; count++) {
    const splitter = BY_LINE.splitterNear(lineAt(run, start));
    const next = lineStart(run, start + 1);
    const end = searchLines(run, next, (line) => BY_LINE.splitterNear(line) === splitter);
    const lines = groups.has(splitter) ? [] : linesAcross(run, start, end);
    if (lines.length > 0) groups.set(splitter, lines);
    start = end;
  }
}

/** Lines from evenly spaced places between two line starts. */
function linesAcross(run: Source, start: number, end: number): string[] {
  const starts = new Set<number>();
  for (let place = 0; place < LINES_IN_A_GROUP; place++)
    starts.add(lineStart(run, start + Math.floor(((end - start) * place) / LINES_IN_A_GROUP)));
  starts.delete(end);
  const lines = [...starts].map((offset) => wholeLineAt(run, offset));
  return lines.every((line) => line !== undefined) ? lines : [];
}

function wholeLineAt(run: Source, start: number): string | undefined {
  const end = lineStart(run, start + 1);
  if (end - start > GROUP_BYTES_MAX / LINES_IN_A_GROUP) return undefined;
  return readRangeSync(run, { start, end }).toString('latin1');
}
