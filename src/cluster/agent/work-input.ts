import { reasonOf } from '../../model/errors.js';
import type { Attempt } from '../../model/ports.js';
import type { FeedSource } from '../../model/source.js';
import { ChunkChannel } from '../wire/chunk-channel.js';
import type { Link } from '../wire/link.js';
import { TrimOrderReceiver } from '../wire/trim-orders.js';
import { KEYS, type DirectRead, type WorkMessage } from '../wire/wire.js';
import { ChunkSource } from './chunk-source.js';
import type { ClientSession } from './client-session.js';
import type { BorrowedSource } from './open-sources.js';
import { SliceSource } from './slice-source.js';

/** The agent cannot read a work's input itself. The client then sends it through Redis. */
export class DirectReadError extends Error {}

/** A work's input on an agent. */
export interface WorkInput {
  readonly source: FeedSource;
  /** Where the input ends, after any trims. It is final once the worker has read it all. */
  readonly end: number;
  boundary(offset: number): Promise<number>;
  /** Passes on any trim that the client has ordered. */
  poll?(attempt: Attempt): Promise<void>;
  /** Throws if the worker may have got other bytes than its range's, or fewer. */
  verify(): void;
  close?(): void;
}

export interface WorkInputContext {
  readonly link: Link;
  readonly session: ClientSession;
  readonly signal: AbortSignal;
  readonly bytesReadByWorker: () => number;
}

/** Resolves once a worker can start on the input. */
export async function openWorkInput(message: WorkMessage, context: WorkInputContext): Promise<WorkInput> {
  const { direct } = message;
  if (!direct) return openChunks(message, context);
  if (direct.kind === 'slices') return openSlices(direct, message, context);
  const borrowed = await context.session.sources.borrow(direct, message.range, context.signal);
  if (!borrowed) throw new DirectReadError('it does not see the same input');
  return new DirectInput(borrowed, message, context);
}

async function openSlices(
  { folder, slices }: Extract<DirectRead, { kind: 'slices' }>,
  message: WorkMessage,
  context: WorkInputContext,
): Promise<WorkInput> {
  const source = new SliceSource(context.link.cipher, folder, slices, message.range.start, context.signal);
  try {
    await source.waitForFiles();
  } catch (error) {
    throw new DirectReadError(reasonOf(error));
  }
  return new DirectInput({ source, giveBack: () => source.close() }, message, context);
}

async function openChunks({ id, range }: WorkMessage, context: WorkInputContext): Promise<WorkInput> {
  const { link, bytesReadByWorker, signal } = context;
  const source = new ChunkSource(new ChunkChannel(link, KEYS.input(id)), range, bytesReadByWorker, signal);
  await source.reach(range.start + 1);
  return {
    source,
    get end(): number {
      return source.available;
    },
    // The client trims the work by the chunks that it sends.
    boundary: () => Promise.resolve(range.end),
    verify: () => {
      if (source.failure) throw source.failure.error;
    },
  };
}

/** An input that the agent reads itself. */
class DirectInput implements WorkInput {
  readonly source: FeedSource;
  end: number;
  readonly #borrowed: BorrowedSource;
  readonly #trims: TrimOrderReceiver;

  constructor(borrowed: BorrowedSource, { id, range }: WorkMessage, context: WorkInputContext) {
    const { link, session, signal } = context;
    this.source = borrowed.source;
    this.end = range.end;
    this.#borrowed = borrowed;
    this.#trims = new TrimOrderReceiver(link, id, (request) => session.reply(request), signal);
  }

  async boundary(offset: number): Promise<number> {
    this.end = await this.#trims.boundary(offset);
    return this.end;
  }

  async poll(attempt: Attempt): Promise<void> {
    const keepShare = await this.#trims.poll();
    if (keepShare !== undefined) attempt.trim?.(keepShare);
  }

  verify(): void {
    try {
      this.source.verify();
    } catch (error) {
      throw new DirectReadError(reasonOf(error));
    }
  }

  close(): void {
    this.#borrowed.giveBack();
  }
}
