import { MAIN_OUTPUT } from '../model/edges.js';
import type { Objection } from '../model/verdict.js';
import type { Agreed } from './judge.js';
import { differenceAt, likestLine, linesOf } from './lines.js';
import type { Parts } from './parts.js';
import { outputsOf, requireNotKilled, succeeded } from './sample-runs.js';

/** One output of the first part, which a few of its records must not contradict. */
interface Printed {
  readonly name: string;
  readonly header: readonly string[];
  readonly lines: ReadonlySet<string>;
}

/**
 * A mirrored sample's two parts hold the same records, so they agree even where each record is scaled by the
 * largest, or padded to the widest. Two of those records by themselves then print other lines.
 */
export async function objectionOnPair(parts: Parts, agreed: Agreed): Promise<Objection | undefined> {
  const { part, first } = agreed;
  const outputs = comparableOutputsOf(agreed);
  if (outputs.length === 0) return undefined;
  const pair = requireNotKilled(await parts.pairRun(part.body, agreed.rule).result);
  if (!succeeded(pair)) return undefined;
  const ofPair = outputsOf(pair);
  const [found] = outputs.flatMap((printed) => contradictionIn(ofPair.get(printed.name), printed) ?? []);
  if (!found) return undefined;

  // A clock that the command prints may have moved on between the two runs.
  const [firstAgain, pairAgain] = await Promise.all([
    parts.startFirst(part.body, { leading: part.leading }).run.result,
    parts.rerunPair(part.body, agreed.rule).result,
  ]);
  const isSteady = [
    [first, requireNotKilled(firstAgain)],
    [pair, requireNotKilled(pairAgain)],
  ].every((runs) => {
    const [once, again] = runs.map((run) => outputsOf(run).get(found.name));
    return once && again?.equals(once);
  });
  return isSteady ? found.objection : undefined;
}

function comparableOutputsOf({ first, lines, headerOutput, files }: Agreed): Printed[] {
  const outputs = [...files].flatMap(([name, { rule, lines: added }]) => {
    if (rule.kind === 'log') return [];
    const all = linesOf(first.files.get(name)?.bytes ?? Buffer.alloc(0));
    return { name, header: rule.kind === 'same' ? all : all.slice(0, rule.headerLines), all, added };
  });
  const main = { name: MAIN_OUTPUT, header: linesOf(headerOutput), all: linesOf(first.output), added: lines };
  return [main, ...outputs].flatMap(({ name, header, all, added }) => {
    const printed = new Set(all);
    // Where a record's output ends in mid-line, other neighbours make other lines.
    return added.every((line) => line.endsWith('\n') && printed.has(line))
      ? { name, header, lines: printed }
      : [];
  });
}

function contradictionIn(
  output: Buffer | undefined,
  { name, header, lines: printed }: Printed,
): { name: string; objection: Objection } | undefined {
  const lines = output ? linesOf(output) : [];
  const index = lines.findIndex((line, at) =>
    at < header.length ? line !== header[at] : !printed.has(line),
  );
  const unexpected = lines[index];
  if (unexpected === undefined) return undefined;
  const whole = header[index] ?? likestLine(unexpected, printed);
  const difference = differenceAt(index, whole, unexpected);
  if (name !== MAIN_OUTPUT) return { name, objection: { kind: 'fileDiffers', file: name, difference } };
  return { name, objection: { kind: 'differs', difference, addsUp: false } };
}
