import type { Output } from './output.js';

let count = 0;

/** An output and the jobs that share it. They write in turns, and it is complete only if every one is done. */
export class Destination {
  readonly lane = String(++count);
  /** The first error of the output itself. Nothing more is written after one. */
  error: unknown;
  onError: ((error: unknown) => void) | undefined;
  readonly #open: () => Promise<Output>;
  #output: Promise<Output> | undefined;
  #turn: Promise<unknown> = Promise.resolve();
  #jobs = 0;
  #wasWrittenTo = false;
  #spoiled = false;
  #short = false;
  #opened: Output | undefined;
  #abandoned = false;
  #wakeWriter: (() => void) | undefined;

  constructor(open: () => Promise<Output>) {
    this.#open = open;
  }

  /** Opens it at the first call, and again after a call that failed. */
  get output(): Promise<Output> {
    return (this.#output ??= this.#open().then(
      (output) => {
        if (output.journal) output.journal.blocked = this.#short;
        return (this.#opened = output);
      },
      (error: unknown) => {
        this.#output = undefined;
        throw error;
      },
    ));
  }

  get isSpoiled(): boolean {
    return this.#spoiled;
  }

  get isAbandoned(): boolean {
    return this.#abandoned;
  }

  /** A job has failed or was cancelled. Its `lastWords` are written, unless that would be in the way of a resume. */
  async fellShort(lastWords: Buffer | undefined): Promise<void> {
    this.#spoiled = this.#short = true;
    const output = lastWords && this.#output ? await this.#output.catch(() => undefined) : this.#opened;
    if (output?.journal) output.journal.blocked = true;
    else if (output && lastWords) await this.inTurn(() => this.write([lastWords]));
  }

  /** A job's place among those that write here. */
  join(): number {
    return this.#jobs++;
  }

  /** Something that belongs in it is missing. */
  spoil(): void {
    this.#spoiled = true;
  }

  /** Runs `action` once no other job is writing. */
  inTurn<Result>(action: () => Promise<Result>): Promise<Result> {
    this.#wasWrittenTo = true;
    const result = this.#turn.then(action);
    this.#turn = result.catch(() => {});
    return result;
  }

  async write(buffers: readonly Buffer[]): Promise<void> {
    if (this.error !== undefined) throw this.error;
    const output = await this.output;
    if (this.#abandoned && !output.journal) return;
    try {
      await new Promise<void>((resolve, reject) => {
        output.write(buffers).then(resolve, reject);
        // A file always finishes its write, and its journal needs to know how far that got.
        if (!output.journal) this.#wakeWriter = resolve;
      });
    } catch (error) {
      this.fail(error);
      throw this.error;
    }
  }

  fail(error: unknown): void {
    this.error ??= error;
    this.onError?.(this.error);
  }

  /** Stops waiting for a reader that may never read. */
  abandon(): void {
    this.#spoiled = this.#abandoned = true;
    this.#wakeWriter?.();
  }

  async close(keepPartial: boolean): Promise<void> {
    // A FIFO with no reader never opens.
    const output = this.#abandoned ? this.#opened : await this.#output?.catch(() => undefined);
    this.#output = this.#opened = undefined;
    const short = keepPartial ? 'resumable' : 'abandoned';
    const finished = this.#jobs > 0 || this.#wasWrittenTo ? 'complete' : 'unused';
    await output?.close(this.#spoiled || this.error !== undefined ? short : finished);
  }
}
