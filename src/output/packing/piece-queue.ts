import { setMaxListeners } from 'node:events';
import { GangsawError, reasonOf } from '../../model/errors.js';
import type { Packers } from './packers.js';
import type { Packing } from './packings.js';
import { Permits } from './permits.js';

export interface PieceQueueOptions {
  /** The output's path, for messages. */
  readonly name: string;
  readonly packing: Packing;
  readonly packers: Packers;
  readonly write: (buffers: readonly Buffer[]) => Promise<void>;
}

/** Packs one output's pieces side by side, and writes them in order. Nothing is written after a failure. */
export class PieceQueue {
  readonly #options: PieceQueueOptions;
  /** Bounds the packed pieces that wait for a slow reader. */
  readonly #unwritten: Permits;
  readonly #aborter = new AbortController();
  /** Settles when the last step has. It never rejects. */
  #lastStep: Promise<void> = Promise.resolve();
  #failure: { readonly error: unknown } | undefined;

  constructor(options: PieceQueueOptions) {
    this.#options = options;
    this.#unwritten = new Permits(() => options.packers.piecesMax + 1);
    // Every running packer listens to the signal.
    setMaxListeners(0, this.#aborter.signal);
  }

  /** Waits until there is room for one more piece. The caller must then `add` one, even if it is empty. */
  async reserve(): Promise<void> {
    await this.#unwritten.take();
    await this.#options.packers.pieces.take();
  }

  add(piece: Buffer): void {
    const { name, packing, packers, write } = this.#options;
    const packed = packers
      .pack(packing, piece, this.#aborter.signal)
      .catch((error: unknown) => new GangsawError(`cannot write ${name}: ${reasonOf(error)}`))
      .finally(() => packers.pieces.giveBack());
    this.afterwards(async () => {
      const result = await packed;
      if (result instanceof GangsawError) throw result;
      await write(result);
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
