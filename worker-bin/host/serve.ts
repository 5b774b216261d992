import { readSync } from 'node:fs';
import { invariant } from '../../src/model/invariant.js';
import { KiB } from '../../src/model/limits.js';
import { parseWorkLine, type WorkInfo } from '../../src/protocol/frames.js';
import type { RecordReport } from '../../src/protocol/record-report.js';
import { LF } from '../../src/records/scanner.js';
import { reasonLine, send } from './stdio.js';

export interface Work extends Required<Pick<WorkInfo, 'layout'>>, Omit<WorkInfo, 'layout'> {
  /** The work's bytes, header first. Each chunk is overwritten by the next. */
  readonly chunks: Iterable<Buffer>;
  readonly write: (data: string | Buffer) => void;
}

const buffer = Buffer.allocUnsafeSlow(256 * KiB);
let unread = buffer.subarray(0, 0);

/**
 * Speaks the persistent protocol for a shipped worker. A throw or a report from `handle` fails that work,
 * and no other.
 */
export async function serve(
  handle: (work: Work) => void | Promise<RecordReport | void>,
  describe: (error: unknown) => string = String,
): Promise<never> {
  send('ready\n');
  for (let line = readLine(); line !== undefined; line = readLine()) {
    const { length, info } = parseWorkLine(line);
    const body = { left: length };
    let verdict = 'done';
    try {
      const { layout } = info;
      invariant(layout !== undefined, 'a shipped worker is told the layout');
      const report = await handle({ ...info, layout, chunks: chunksOf(body), write });
      if (report) verdict = verdictOf(report);
    } catch (error) {
      verdict = `fail ${reasonLine(describe(error))}`;
    }
    skipRest(body);
    send(`${verdict}\n`);
  }
  // A module may have left a timer or a connection open.
  process.exit(0);
}

function verdictOf(report: RecordReport): string {
  const json = JSON.stringify(report);
  const [, , reason] = report.stretches.find((stretch) => stretch[2] !== undefined) ?? [];
  return `report ${Buffer.byteLength(json)}\n${json}fail ${reason}`;
}

function write(data: string | Buffer): void {
  if (data.length === 0) return;
  send(`data ${Buffer.byteLength(data)}\n`);
  send(data);
}

function* chunksOf(body: { left: number }): Generator<Buffer> {
  while (body.left > 0) {
    if (!refill()) process.exit(1);
    const chunk = unread.subarray(0, body.left);
    unread = unread.subarray(chunk.length);
    body.left -= chunk.length;
    yield chunk;
  }
}

/** Reads past what the handler left of a work, up to the next work line. */
function skipRest(body: { left: number }): void {
  const chunks = chunksOf(body);
  while (!chunks.next().done) continue;
}

function readLine(): string | undefined {
  const parts: Buffer[] = [];
  while (refill()) {
    const end = unread.indexOf(LF);
    parts.push(Buffer.from(unread.subarray(0, end < 0 ? undefined : end)));
    unread = unread.subarray(end < 0 ? unread.length : end + 1);
    if (end >= 0) return Buffer.concat(parts).toString();
  }
  return undefined;
}

/** Reads more of stdin if nothing is unread. Returns false at the end of stdin. */
function refill(): boolean {
  if (unread.length === 0) unread = buffer.subarray(0, readSync(0, buffer));
  return unread.length > 0;
}
