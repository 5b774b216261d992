import type { Producer } from '../../input/sources/producer.js';
import { Spool, type SpoolStore, type SpoolView } from '../spool.js';
import type { Merge, MergeContext, SerialRun, SerialStages } from './merge.js';

/** Passes the works' outputs, merged or as they are, to the stages of a pipeline that run once. */
export class SerialMerge implements Merge {
  readonly subtractsHeaderOutput: boolean | undefined;
  noResult: number | undefined;
  failure: Error | undefined;
  readonly #merge: Merge | undefined;
  readonly #store: SpoolStore;
  readonly #startRun: (input: Producer, output: Spool) => SerialRun;
  readonly #stopWorks: () => void;
  readonly #input = new Handover();
  readonly #printed: Spool;
  /** Unset until there is something to read. */
  #run: SerialRun | undefined;

  constructor(merge: Merge | undefined, stages: SerialStages, context: MergeContext) {
    this.#merge = merge;
    this.#store = context.store;
    this.#stopWorks = context.stopWorks;
    this.#printed = new Spool(context.store);
    this.subtractsHeaderOutput = merge?.subtractsHeaderOutput;
    this.#startRun = (input, output) => {
      const run = context.runSerially(stages, input, output);
      // Stages that have ended, well or not, have no use for more input.
      void run.ended.then(context.stopWorks);
      return run;
    };
  }

  async add(output: SpoolView, from: number, repeatedHeaderOutput: Buffer): Promise<void> {
    const merge = this.#merge;
    if (!merge) return this.#feed(output, from);
    await merge.add(output, from, repeatedHeaderOutput);
    await this.#feedFrom((into) => merge.takeReady?.(into));
  }

  async finish(into: Spool): Promise<void> {
    await this.#feedFrom((merged) => this.#merge?.finish(merged));
    if (this.#input.isClosed && !this.#run) return;
    this.#run ??= this.#startRun(this.#input, this.#printed);
    this.#input.end();
    const { failure, noResult } = await this.#run.ended;
    this.failure = failure;
    this.noResult = noResult;
    into.takeOver(this.#printed);
  }

  async close(): Promise<void> {
    this.#run?.cancel();
    this.#input.close();
    await Promise.all([this.#merge?.close?.(), this.#run?.ended]);
    this.#printed.free();
  }

  async #feedFrom(fill: (into: Spool) => void | Promise<void>): Promise<void> {
    const spool = new Spool(this.#store);
    try {
      await fill(spool);
      await this.#feed(spool, 0);
    } finally {
      spool.free();
    }
  }

  async #feed(bytes: SpoolView, from: number): Promise<void> {
    if (from >= bytes.size || this.#input.isClosed) return;
    this.#run ??= this.#startRun(this.#input, this.#printed);
    for (const chunk of bytes.chunks(from)) await this.#input.write(chunk);
    // Stages that are retried with the whole pipeline go on, but read no more of this.
    if (this.#input.isClosed) this.#stopWorks();
  }
}

/** A producer of the chunks that one writer gives it. */
class Handover implements Producer {
  readonly chunks = this.#handOver();
  isClosed = false;
  #hasEnded = false;
  #offered: { readonly chunk: Buffer; readonly onTaken: () => void } | undefined;
  #wakeReader: (() => void) | undefined;

  /** Resolves once the reader is done with the chunk, or has gone. */
  async write(chunk: Buffer): Promise<void> {
    if (this.isClosed) return;
    await new Promise<void>((onTaken) => {
      this.#offered = { chunk, onTaken };
      this.#wakeReader?.();
    });
  }

  end(): void {
    this.#hasEnded = true;
    this.#wakeReader?.();
  }

  close(): void {
    this.isClosed = true;
    this.#offered?.onTaken();
    this.#wakeReader?.();
  }

  async *#handOver(): AsyncGenerator<Buffer> {
    while (!this.isClosed) {
      const offered = this.#offered;
      if (offered) {
        yield offered.chunk;
        this.#offered = undefined;
        offered.onTaken();
      } else if (this.#hasEnded) {
        return;
      } else {
        await new Promise<void>((wake) => (this.#wakeReader = wake));
      }
    }
    // A reader must never take a stream that was cut short for a whole one.
    throw new Error('the job has ended');
  }
}
