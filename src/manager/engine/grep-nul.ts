import type { NulHandling } from '../../commands/grep-nul.js';
import { holdingOf, usesOwnFiles } from '../../commands/job-plan.js';
import { chunksOf, readRange } from '../../input/read.js';
import { GangsawError } from '../../model/errors.js';
import { KiB } from '../../model/limits.js';
import type { Outcome } from '../../model/ports.js';
import type { Range } from '../../model/range.js';
import type { Source } from '../../model/source.js';
import { inputName } from '../../model/stdin.js';
import { nextTurn } from '../../model/time.js';
import type { Spool } from '../../output/spool.js';
import { LF } from '../../records/scanner.js';
import { inputNameOf } from '../task.js';
import type { DrivenJob } from './driven-job.js';
import { reportObserved } from './job-checking.js';

const SCAN_CHUNK_BYTES = 256 * KiB;
/** How much of a work's end is searched for the last line that grep printed. */
const TAIL_BYTES = 64 * KiB;

/** Buffers that no scan is using. Scans of several works can overlap, so each needs its own. */
const spareBuffers: Buffer[] = [];

interface GrepRun {
  readonly handling: NulHandling;
  readonly source: Source;
  readonly range: Range;
  readonly output: Spool;
  /** grep has said on stderr that it held a match back. */
  readonly sawBinary: boolean;
}

/**
 * grep prints nothing more once it has met a NUL byte. The output of later works would leave a hole where the
 * serial run's output ends. So the job's output ends with this work. Unset where there is no need to look.
 */
export function endOutputAtNul(
  job: DrivenJob,
  work: Range,
  { sawBinary = false, unreadFrom = work.end }: Extract<Outcome, { kind: 'done' }>,
  output: Spool,
): Promise<void> | undefined {
  const { plan, input } = job.requiredSetup;
  const { source } = input;
  // A grep inside a script file or another program shows only by what it says on stderr.
  const handling = plan.nulHandling ?? (sawBinary ? 'laterStage' : undefined);
  const hasLaterWorks = work.end < source.size;
  if (!handling || !hasLaterWorks) return undefined;
  const range = { start: work.start, end: unreadFrom };
  return findNulAfterMatches({ handling, sawBinary, source, range, output }).then((offset) => {
    if (offset === undefined) return;
    // Only the main output can be ended there.
    if (usesOwnFiles(holdingOf(plan))) return reportObserved(job, { obstacle: { kind: 'grepStops' } }, work);
    // An earlier stage may have removed the NUL, and grep then complained of a line that is not UTF-8.
    // And a grep of unknown origin shows that it stops only by its complaint.
    if (handling === 'laterStage' || (handling === 'mayStop' && !sawBinary))
      throw new GangsawError(
        'it holds a NUL byte, at which grep may stop printing; give grep -a to read it as text',
      );
    job.requiredSetup.output.endOutputAt(offset);
    const text =
      `${inputName(inputNameOf(job.task))} holds a NUL byte, and grep prints no line after one; ` +
      'give grep -a to read it as text';
    job.context.notice('warning', text, text);
  });
}

/** The offset of a NUL at which this work's grep may have stopped. */
async function findNulAfterMatches(run: GrepRun): Promise<number | undefined> {
  const { handling, source, range, sawBinary } = run;
  if (handling === 'laterStage' && !sawBinary) return undefined;
  const mayPrintLines = handling === 'printsLines' || handling === 'mayStop';
  const start = mayPrintLines && !sawBinary ? await lastMatchOffset(run) : range.start;
  return findNul(source, { start, end: range.end });
}

/** grep says so when a match follows a NUL. So where it said nothing, no NUL comes before its last match. */
async function lastMatchOffset({ source, range, output }: GrepRun): Promise<number> {
  const printed = output.read(Math.max(0, output.size - TAIL_BYTES));
  const lineStart = printed.lastIndexOf(LF, -2);
  if (lineStart < 0) return range.start;
  const tailStart = Math.max(range.start, range.end - TAIL_BYTES);
  const tail = await readRange(source, { start: tailStart, end: range.end });
  const index = tail.lastIndexOf(printed.subarray(lineStart));
  return index < 0 ? range.start : tailStart + index;
}

async function findNul(source: Source, range: Range): Promise<number | undefined> {
  const buffer = spareBuffers.pop() ?? Buffer.allocUnsafeSlow(SCAN_CHUNK_BYTES);
  let offset = range.start;
  for await (const chunk of chunksOf(source, range, buffer)) {
    const index = chunk.indexOf(0);
    if (index >= 0) return offset + index;
    offset += chunk.length;
    // The other workers' pipes must be kept full meanwhile.
    if (chunk.length === SCAN_CHUNK_BYTES) await nextTurn();
  }
  spareBuffers.push(buffer);
  return undefined;
}
