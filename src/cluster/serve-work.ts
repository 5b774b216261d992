import { PiecedSource } from '../input/pieced-source.js';
import { failureOf } from '../model/failure.js';
import type { Order, Outcome } from '../model/ports.js';
import { lengthOf } from '../model/range.js';
import { Spool, type SpoolStore } from '../output/spool.js';
import type { Guest } from './guest.js';
import type { Link } from './link.js';
import { Altered, CHUNK_BYTES, receiveBytes, sendBytes } from './parcel.js';
import { KEYS, type WorkMessage } from './wire.js';

export interface Service {
  readonly link: Link;
  readonly store: SpoolStore;
  readonly guest: Guest;
  readonly agentName: string;
  readonly slot: number;
  /** Its reason is how the agent came to drop the work, in words. */
  readonly signal: AbortSignal;
}

/** Fetches a work's bytes, runs it, and sends back its outcome and output. */
export async function serveWork(work: WorkMessage, service: Service): Promise<void> {
  const { link, store, guest, signal, agentName } = service;
  const [input, output] = [new Spool(store), new Spool(store)];
  const lost = (how: string): Outcome => ({ kind: 'failed', failure: { kind: 'agentLost', agent: agentName, how } });
  try {
    const outcome = await run(work, service, input, output).catch((error: unknown) =>
      error instanceof Altered ? lost(`was sent ${error.message}`) : ({ kind: 'failed', failure: failureOf(link.explain(error)) } as const),
    );
    const end = (final: Outcome, outputBytes: number): Promise<void> =>
      guest.reply({ kind: 'ended', work: work.id, outcome: final, outputBytes });
    // A worker that was stopped may have exited 0 with half its output.
    if (signal.aborted && outcome.kind !== 'deferred') await end(lost(String(signal.reason)), 0);
    else if (outcome.kind !== 'done') await end(outcome, 0);
    else await sendBytes(link, KEYS.output(work.id), inChunks(output), () => end(outcome, output.size), signal);
  } catch (error) {
    // Where Redis was too full for the output, dropping that may leave room to say so.
    await link.bulk.unlink(KEYS.output(work.id));
    await guest.reply({
      kind: 'ended',
      work: work.id,
      outcome: { kind: 'failed', failure: failureOf(link.explain(error)) },
      outputBytes: 0,
    });
  } finally {
    input.free();
    output.free();
  }
}

async function run(work: WorkMessage, { link, guest, slot, signal }: Service, input: Spool, output: Spool): Promise<Outcome> {
  const { id, range, headerBytes, path, attempt, layout, line, timeoutMs } = work;
  const worker = await guest.importer.import(work.worker);
  await receiveBytes(link, KEYS.input(id), headerBytes + lengthOf(range), (bytes) => input.append(bytes), signal);
  if (signal.aborted) return { kind: 'deferred' };
  input.seal();
  const order: Order = {
    slot,
    attempt,
    worker,
    path,
    range,
    layout,
    line,
    timeoutMs,
    output,
    header: input.read(0, headerBytes),
    source: new PiecedSource(input.extents(), range.start - headerBytes),
    boundary: () => Promise.resolve(range.end),
  };
  return new Promise((resolve) => {
    const running = guest.runner.start(order, {
      // These may be called from a poll callback, where no promise would be followed up.
      started: (pid) => setImmediate(() => guest.tell({ kind: 'started', work: id, pid })),
      posted: (message) => setImmediate(() => guest.tell({ kind: 'posted', work: id, message })),
      ended: (outcome) => setImmediate(() => resolve(outcome)),
      trimmed: () => {},
    });
    signal.addEventListener('abort', () => running.stop('ask'));
  });
}

function* inChunks(spool: Spool): Generator<Buffer> {
  for (let offset = 0; offset < spool.size; offset += CHUNK_BYTES) yield spool.read(offset, CHUNK_BYTES);
}
