import { setMaxListeners } from 'node:events';
import { GangsawError, reasonOf } from '../../model/errors.js';
import type { Sink } from '../sinks/sink.js';
import type { Packers } from './packers.js';
import type { Packing } from './packings.js';
import { Permits } from './permits.js';

export interface PackedOutput {
  /** The output's path, for messages. */
  readonly name: string;
  readonly packing: Packing;
  readonly packers: Packers;
}

/** Bytes that are packed together: the first `filled` of `buffer`. */
export interface Piece {
  readonly buffer: Buffer;
  filled: number;
}

/** Packs one output's pieces side by side, and writes them in order. Nothing is written after a failure. */
export class PieceQueue {
  readonly #options: PackedOutput;
  readonly #sink: Sink;
  /** Bounds the packed pieces that wait for a slow reader. */
  readonly #unwritten: Permits;
  readonly #aborter = new AbortController();
  /** Settles when the last step has. It never rejects. */
  #lastStep: Promise<void> = Promise.resolve();
  #failure: { readonly error: unknown } | undefined;

  constructor(options: PackedOutput, sink: Sink) {
    this.#options = options;
    this.#sink = sink;
    this.#unwritten = new Permits(() => options.packers.piecesMax + 1);
    // Every running packer listens to the signal.
    setMaxListeners(0, this.#aborter.signal);
  }

  /** Waits until there is room for one more piece. The caller must fill it and `add` it. */
  async newPiece(): Promise<Piece> {
    const { packing, packers } = this.#options;
    await this.#unwritten.take();
    return { buffer: await packers.takeBuffer(packing), filled: 0 };
  }

  add({ buffer, filled }: Piece): void {
    const { name, packing, packers } = this.#options;
    const packed = packers
      .pack(packing, buffer.subarray(0, filled), this.#aborter.signal)
      .catch((error: unknown) => new GangsawError(`cannot write ${name}: ${reasonOf(error)}`))
      .finally(() => packers.giveBack(buffer));
    this.afterwards(async () => {
      const result = await packed;
      if (result instanceof GangsawError) throw result;
      await this.#sink.write(result);
    });
    this.#lastStep = this.#lastStep.then(async () => {
      await packed;
      this.#unwritten.giveBack();
    });
  }

  /** Runs `step` once the pieces so far are written, and before any later one is. */
  afterwards(step: () => void | Promise<void>): void {
    this.#lastStep = this.#lastStep
      .then(() => (this.#failure ? undefined : step()))
      .catch((error: unknown) => this.fail(error));
  }

  /** Gives up the pieces that are not written yet. */
  fail(error: unknown): void {
    this.#failure ??= { error };
    this.#aborter.abort();
  }

  throwIfFailed(): void {
    if (this.#failure) throw this.#failure.error;
  }

  /** Resolves once every piece is written or given up. */
  settled(): Promise<void> {
    return this.#lastStep;
  }
}
