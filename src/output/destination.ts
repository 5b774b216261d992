import type { Sink, SinkEnd } from './sinks/sink.js';

let lastId = 0;

/**
 * A sink, and the jobs that share it. One job writes at a time, and the sink is complete only if all are
 * done.
 */
export class Destination {
  /** The plan releases the jobs that have the same destination id in the order they were submitted. */
  readonly id = String(++lastId);
  /** The sink's first error. Nothing more is written after one. */
  error: unknown;
  onError: ((error: unknown) => void) | undefined;
  /** Set for a file. */
  readonly path: string | undefined;
  /** The outputs of `{out:FILE}`, which are complete only if this one is. */
  readonly #further: Destination[] = [];
  readonly #open: () => Promise<Sink>;
  #opening: Promise<Sink> | undefined;
  #openedSink: Sink | undefined;
  /** Settles when the last action given to `exclusively` has. */
  #lastAction: Promise<unknown> = Promise.resolve();
  #jobCount = 0;
  #wasWrittenTo = false;
  #isIncomplete = false;
  #hasUnfinishedJob = false;
  #isAbandoned = false;
  #stopWaitingForWrite: (() => void) | undefined;

  constructor(open: () => Promise<Sink>, path?: string) {
    this.path = path;
    this.#open = open;
  }

  /** The sink is opened at the first use, and again after an opening that failed. */
  get sink(): Promise<Sink> {
    this.#opening ??= this.#open().then(
      (sink) => {
        this.#openedSink = sink;
        return sink;
      },
      (error: unknown) => {
        this.#opening = undefined;
        throw error;
      },
    );
    return this.#opening;
  }

  /** Whether a job has failed or was cancelled, so that the rest of its output is missing. */
  get hasUnfinishedJob(): boolean {
    return this.#hasUnfinishedJob;
  }

  get hasSeveralJobs(): boolean {
    return this.#jobCount > 1;
  }

  get isAbandoned(): boolean {
    return this.#isAbandoned;
  }

  /** Counts a job in, and returns its index among the jobs that write here. */
  addJob(): number {
    return this.#jobCount++;
  }

  addFurther(further: Destination): void {
    this.#further.push(further);
  }

  /** Records that something which belongs in the output is missing, such as the job of a bad directive. */
  markIncomplete(): void {
    this.#isIncomplete = true;
  }

  /**
   * Records that a job has failed or was cancelled, and writes its `summaryLine`. A sink with a journal gets
   * no such line, because a resumed run must append the rest of the job's output at that very position.
   */
  async markJobUnfinished(summaryLine?: Buffer): Promise<void> {
    this.#isIncomplete = true;
    this.#hasUnfinishedJob = true;
    if (!summaryLine) return;
    const sink = await this.#opening?.catch(() => undefined);
    if (!sink || sink.journal) return;
    await this.exclusively(async () => {
      await this.write([summaryLine]);
      this.endWork(() => {});
    });
  }

  /** Runs `action` once no other job is writing. */
  exclusively<Result>(action: () => Promise<Result>): Promise<Result> {
    this.#wasWrittenTo = true;
    const result = this.#lastAction.then(action);
    this.#lastAction = result.catch(() => {});
    return result;
  }

  /** A job calls it within `exclusively`, and then `endWork`. `packed` bytes are not packed again. */
  async write(buffers: readonly Buffer[], form: 'plain' | 'packed' = 'plain'): Promise<void> {
    if (this.error !== undefined) throw this.error;
    const sink = await this.sink;
    // A write to a file always ends, and the journal must know how far it got, so it is never abandoned.
    const canBeAbandoned = !sink.journal;
    if (this.#isAbandoned && canBeAbandoned) return;
    try {
      await new Promise<void>((resolve, reject) => {
        const writing =
          form === 'packed' && sink.packing ? sink.packing.writeAsIs(buffers) : sink.write(buffers);
        writing.then(resolve, reject);
        if (canBeAbandoned) this.#stopWaitingForWrite = resolve;
      });
    } catch (error) {
      this.fail(error);
      throw this.error;
    }
  }

  /** A work's output has all been given to `write`. `onWritten` is called once the sink holds it. */
  endWork(onWritten: () => void): void {
    const packing = this.#openedSink?.packing;
    if (packing) packing.endWork(onWritten);
    else onWritten();
  }

  fail(error: unknown): void {
    this.error ??= error;
    this.onError?.(this.error);
  }

  /**
   * Stops waiting for a reader that may never read. Later writes are dropped, unless the sink has a journal.
   */
  abandon(): void {
    this.#isIncomplete = true;
    this.#isAbandoned = true;
    this.#stopWaitingForWrite?.();
    this.#openedSink?.packing?.abandon();
    for (const further of this.#further) further.abandon();
  }

  /** With `keepPartial`, an incomplete output is left for a resume. */
  async close(keepPartial: boolean): Promise<void> {
    // They come first, since a resumed run makes them again from this output's side files.
    const errors = await this.#closeFurther();
    await this.#closeSink(keepPartial);
    if (errors.length > 0) throw errors[0];
  }

  async #closeFurther(): Promise<unknown[]> {
    const errors: unknown[] = [];
    for (const further of this.#further.splice(0)) {
      if (this.#end(false) === 'discarded') further.markIncomplete();
      await further.close(false).catch((error: unknown) => {
        errors.push(error);
        this.markIncomplete();
      });
    }
    return errors;
  }

  async #closeSink(keepPartial: boolean): Promise<void> {
    // A FIFO with no reader never opens, so an abandoned destination does not wait for the opening.
    const sink = this.#isAbandoned ? this.#openedSink : await this.#opening?.catch(() => undefined);
    this.#opening = undefined;
    this.#openedSink = undefined;
    await sink?.close(this.#end(keepPartial));
  }

  #end(keepPartial: boolean): SinkEnd {
    if (this.#isIncomplete || this.error !== undefined) return keepPartial ? 'resumable' : 'discarded';
    return this.#jobCount > 0 || this.#wasWrittenTo ? 'complete' : 'unused';
  }
}
