import type { Input } from '../../input/input.js';
import { chunksOf, readRange } from '../../input/read.js';
import { ClosedRange } from '../../input/sources/closed-range.js';
import { GangsawError } from '../../model/errors.js';
import type { Format } from '../../model/format.js';
import type { Item } from '../../model/item.js';
import { KiB } from '../../model/limits.js';
import type { Attempt, AttemptListener, AttemptRequest } from '../../model/ports.js';
import type { Range } from '../../model/range.js';
import { descriptorOf, terminatorOf } from '../../records/formats.js';
import type { Frame } from '../../records/frame.js';
import { leadingSpace } from '../../records/white-space.js';
import type { JobSetup } from '../setup/job-setup.js';

const RECORD_CHUNK_BYTES = 64 * KiB;
/** How much of the white space before a work's first record is looked at. */
const INDENT_BYTES_MAX = 256;

type FramedJob = Pick<JobSetup, 'input' | 'plan' | 'runner'>;

/** A work as its worker gets it. */
export interface FramedWork {
  /** Its range may end a few bytes from the work's own, where the frame's end is longer than a separator. */
  readonly request: AttemptRequest;
  /** Where the work ends in the input, once a trim has ended the request's range at `end`. */
  inputEndOf(end: number): number;
}

/**
 * Where the input's format frames its records, as a JSON array's brackets do, makes a work a whole document
 * that is laid out as the input is.
 */
export async function frameWork(request: AttemptRequest, setup: FramedJob): Promise<FramedWork> {
  const { input, runner } = setup;
  const { frame, header, source } = input;
  if (!frame || !isFramed(setup)) return withOwnEnd(request);
  const { end } = request.range;
  if (end <= header.length && end < source.size)
    return withOwnEnd({ ...request, header: frame.close(header), range: { start: 0, end: 0 } });
  await refuseStrayComma(request, input);
  const opened = await withFirstIndent(request, frame);
  if (end === Infinity) return withOwnEnd(opened);

  const closed = new ClosedRange(source, end, frame);
  const boundary = async (offset: number): Promise<number> =>
    runner.traits.hearsTrimsLate ? closed.size : closed.trim(offset, (target) => request.boundary(target));
  const range = { start: opened.range.start, end: closed.size };
  return { request: { ...opened, source: closed, range, boundary }, inputEndOf: () => closed.inputEnd };
}

export function isFramed({ input, plan }: FramedJob): boolean {
  return (input.frame ?? input.container) !== undefined && plan.header.isRepeated;
}

/** A work with no element would be framed as `[]`, which hides the damage that the serial run fails on. */
async function refuseStrayComma({ range }: AttemptRequest, { header, source }: Input): Promise<void> {
  const start = Math.max(range.start, header.length);
  const isEmptyArray = start === header.length && range.end >= source.size;
  if (isEmptyArray || range.end - start > INDENT_BYTES_MAX) return;
  const bytes = await readRange(source, { start, end: range.end });
  if (/^\s*[,\]]\s*$/.test(bytes.toString('latin1')))
    throw new GangsawError(`the array has a comma with no element beside it, near byte ${start}`);
}

function withOwnEnd(request: AttemptRequest): FramedWork {
  return { request, inputEndOf: (end) => end };
}

/** Frames a work, and gives the function that starts an attempt on it. With an `item`, its stdin is empty. */
export async function starterOf(
  request: AttemptRequest,
  setup: FramedJob,
  item: Item | undefined,
): Promise<(listener: AttemptListener) => Attempt> {
  const { container, header } = setup.input;
  if (container) {
    const { starterInContainer } = await import('./contained-work.js');
    return starterInContainer(request, container, header, setup.runner);
  }
  const { start } = request.range;
  const work = item
    ? withOwnEnd({ ...request, item, header: Buffer.alloc(0), range: { start, end: start } })
    : await frameWork(request, setup);
  return (listener) =>
    setup.runner.start(work.request, {
      ...listener,
      trimmed: (end) => listener.trimmed(work.inputEndOf(end)),
    });
}

/** Gives a later work's first record the white space that the input's first has, in place of its own. */
async function withFirstIndent(request: AttemptRequest, frame: Frame): Promise<AttemptRequest> {
  const { source, range, header, worker } = request;
  // A module's host would take white space in the header for a record.
  if (range.start === 0 || !frame.indent || worker.kind !== 'filter') return request;
  const seen = { start: range.start, end: Math.min(range.end - 1, range.start + INDENT_BYTES_MAX) };
  const ownIndent = leadingSpace(await readRange(source, seen));
  if (ownIndent.equals(frame.indent)) return request;
  return {
    ...request,
    header: Buffer.concat([header, frame.indent]),
    range: { start: range.start + ownIndent.length, end: range.end },
  };
}

/** What follows each record in the `--rejects` file. An array's elements go there one after another. */
export function rejectTerminatorOf(format: Format): Buffer {
  return Buffer.from(descriptorOf(format).framing ? '\n' : terminatorOf(format), 'latin1');
}

/** A record as the `--rejects` file is to have it. */
export async function* rejectedRecord({ source, format }: Input, range: Range): AsyncGenerator<Buffer> {
  const { framing } = descriptorOf(format);
  if (!framing) return yield* chunksOf(source, range, Buffer.allocUnsafe(RECORD_CHUNK_BYTES));
  const record = await readRange(source, range);
  yield framing.unframe(record) ?? record;
  yield rejectTerminatorOf(format);
}
