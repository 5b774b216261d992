import type { Objection } from '../model/verdict.js';
import type { Agreed } from './judge.js';
import { differenceAt, likestLine, linesOf } from './lines.js';
import type { Parts } from './parts.js';
import { requireNotKilled, succeeded } from './sample-runs.js';

/**
 * A mirrored sample's two parts hold the same records, so they agree even where each record is scaled by the
 * largest, or padded to the widest. Two of those records by themselves then print other lines.
 */
export async function objectionOnPair(parts: Parts, agreed: Agreed): Promise<Objection | undefined> {
  const { part, first } = agreed;
  const printed = new Set(linesOf(first.output));
  // Where a record's output ends in mid-line, other neighbours make other lines.
  if (!agreed.lines.every((line) => line.endsWith('\n') && printed.has(line))) return undefined;
  const pair = requireNotKilled(await parts.pairRun(part.body, agreed.rule).result);
  if (!succeeded(pair)) return undefined;
  const lines = linesOf(pair.output);
  const header = linesOf(agreed.headerOutput);
  const index = lines.findIndex((line, at) =>
    at < header.length ? line !== header[at] : !printed.has(line),
  );
  const unexpected = lines[index];
  if (unexpected === undefined) return undefined;

  // A clock that the command prints may have moved on between the two runs.
  const [firstAgain, pairAgain] = await Promise.all([
    parts.startFirst(part.body, { leading: part.leading }).run.result,
    parts.rerunPair(part.body, agreed.rule).result,
  ]);
  [firstAgain, pairAgain].forEach(requireNotKilled);
  if (!firstAgain.output.equals(first.output) || !pairAgain.output.equals(pair.output)) return undefined;
  const whole = header[index] ?? likestLine(unexpected, printed);
  return { kind: 'differs', difference: differenceAt(index, whole, unexpected), addsUp: false };
}
