// An attempt on a container's records. Its worker gets a valid file, and the plan hears only of the records.
import { AssembledSource } from '../../input/containers/assembled-source.js';
import type { Container } from '../../input/containers/container.js';
import { failureOf } from '../../model/failure.js';
import type { Attempt, AttemptListener, AttemptRequest, Outcome, Runner } from '../../model/ports.js';
import { lengthOf } from '../../model/range.js';

const NO_HEADER = Buffer.alloc(0);

/** The file that a worker gets for a work. */
interface WorkFile extends Pick<AttemptRequest, 'source' | 'range'> {
  /** How much of the work's records so many of the file's bytes stand for. */
  recordBytesIn(fileBytes: number): number;
}

/** `header` is the input's. Gives the function that starts the attempt, which cannot be trimmed. */
export async function starterInContainer(
  request: AttemptRequest,
  container: Container,
  header: Buffer,
  runner: Runner,
): Promise<(listener: AttemptListener) => Attempt> {
  const { records } = container;
  const { start, end } = request.range;
  const file =
    start === 0 && end >= records.size ? wholeFileOf(container) : await partOf(container, request, header);
  const { source, range } = file;

  async function inRecords(outcome: Outcome): Promise<Outcome> {
    if (outcome.kind !== 'done' && outcome.kind !== 'failed') return outcome;
    if (outcome.unreadFrom !== undefined) {
      const readBytes = file.recordBytesIn(Math.max(0, outcome.unreadFrom - start));
      return { ...outcome, unreadFrom: start + readBytes };
    }
    // Only the records' end tells the job's size, and whether the file was whole.
    if (outcome.kind === 'done') await records.reach(end);
    return outcome;
  }

  return (listener) => {
    const attempt = runner.start(
      { ...request, source, range, header: NO_HEADER, boundary: () => Promise.resolve(range.end) },
      {
        ...listener,
        trimmed: () => listener.trimmed(end),
        ended: (outcome) =>
          void inRecords(outcome)
            .catch((error: unknown): Outcome => ({ kind: 'failed', failure: failureOf(error) }))
            .then((final) => listener.ended(final)),
      },
    );
    return {
      progress() {
        const progress = attempt.progress();
        const consumed = file.recordBytesIn(progress.consumed);
        // The records are found while their blocks are still in memory. The attempt's end meets any error.
        if (records.size === Infinity) records.reach(start + consumed + 1).catch(() => {});
        return { ...progress, consumed };
      },
      trim: () => queueMicrotask(() => listener.trimmed(end)),
      coresUsed: () => attempt.coresUsed?.() ?? 0,
      withdraw: () => attempt.withdraw?.(),
      stop: (how) => attempt.stop(how),
    };
  };
}

function wholeFileOf(container: Container): WorkFile {
  const { file, records } = container;
  return {
    source: file,
    range: { start: 0, end: file.size },
    recordBytesIn: (fileBytes) => Math.min(records.available, Math.round(fileBytes * container.expansion())),
  };
}

async function partOf(container: Container, { range }: AttemptRequest, header: Buffer): Promise<WorkFile> {
  const { file, records } = container;
  await records.reach(range.end);
  const work = { start: range.start, end: Math.min(range.end, records.size) };
  const source = new AssembledSource(file, await container.piecesOf(work, header), work.start);
  const inFile = { start: work.start, end: source.size };
  return {
    source,
    range: inFile,
    recordBytesIn: (fileBytes) => Math.floor((fileBytes * lengthOf(work)) / lengthOf(inFile)),
  };
}
