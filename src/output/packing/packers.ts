import { availableParallelism } from 'node:os';
import { BGZF_END } from '../../containers/bgzf.js';
import { GangsawError, reasonOf } from '../../model/errors.js';
import { RETRIES_DEFAULT } from '../../model/limits.js';
import type { Guard } from '../../posix/processes/guard.js';
import { Helper, KilledHelperError, againIfKilled } from '../../posix/processes/helper.js';
import { packBgzf } from './bgzf.js';
import { Deflaters } from './deflaters.js';
import type { Packing } from './packings.js';
import { Permits } from './permits.js';

/** Packs pieces for all of a run's outputs: as many at once as there are workers, or cores if fewer. */
export class Packers {
  /** One for each piece in memory, from its first byte until it is packed. */
  readonly #pieces = new Permits(() => this.piecesMax);
  /** The memory of pieces that are packed. Fresh memory would cost a page fault for every 4 KiB. */
  readonly #freeBuffers: Buffer[] = [];
  readonly #running = new Permits(() => this.#width);
  /** A thread that has finished a block finds the next one waiting. */
  readonly #deflaters = new Deflaters(() => 2 * this.#width);
  readonly #guard: Guard;
  readonly #workers: () => number;
  readonly #cores = availableParallelism();
  readonly #emptyArchives = new Map<Packing, Buffer>();

  constructor(guard: Guard, workers: () => number) {
    this.#guard = guard;
    this.#workers = workers;
  }

  /** Each packer has its next piece ready. */
  get piecesMax(): number {
    return 2 * this.#width;
  }

  /** Waits until there is room for one more piece. The buffer must be given back. */
  async takeBuffer({ pieceBytes }: Packing): Promise<Buffer> {
    await this.#pieces.take();
    const free = this.#freeBuffers.pop();
    return free?.length === pieceBytes ? free : Buffer.allocUnsafeSlow(pieceBytes);
  }

  giveBack(buffer: Buffer): void {
    this.#freeBuffers.push(buffer);
    this.#pieces.giveBack();
  }

  /** An archive of no bytes. Throws if the packer is not installed. */
  async emptyArchive(packing: Packing): Promise<Buffer> {
    if (packing.packer === 'bgzf') return BGZF_END;
    const known = this.#emptyArchives.get(packing);
    const archive = known ?? Buffer.concat(await this.#runProgram(packing.packer, Buffer.alloc(0)));
    this.#emptyArchives.set(packing, archive);
    return archive;
  }

  /** Once `signal` is aborted, a piece that has not begun is refused, and a packer's process is killed. */
  async pack({ packer }: Packing, bytes: Buffer, signal: AbortSignal): Promise<Buffer[]> {
    await this.#running.take();
    try {
      signal.throwIfAborted();
      return await (packer === 'bgzf'
        ? packBgzf(bytes, this.#deflaters)
        : this.#runProgram(packer, bytes, signal));
    } finally {
      this.#running.giveBack();
    }
  }

  get #width(): number {
    return Math.min(this.#workers(), this.#cores);
  }

  /** A packer only prints, so it is repeated whatever --retries says of the user's command. */
  #runProgram(argv: readonly [string, ...string[]], bytes: Buffer, signal?: AbortSignal): Promise<Buffer[]> {
    return againIfKilled(RETRIES_DEFAULT, () => this.#runProgramOnce(argv, bytes, signal));
  }

  async #runProgramOnce(
    argv: readonly [string, ...string[]],
    bytes: Buffer,
    signal?: AbortSignal,
  ): Promise<Buffer[]> {
    signal?.throwIfAborted();
    const [program] = argv;
    let complaint = '';
    const onStderr = (lines: Buffer): void => {
      complaint ||= ` (${lines.toString().trim().split('\n')[0]})`;
    };
    const ifMissing = `it is to be packed with ${program}, which is not installed`;
    const helper = await Helper.start({ argv, guard: this.#guard, onStderr }, ifMissing);
    const kill = (): void => void helper.close();
    signal?.addEventListener('abort', kill);
    const feeding = helper.write(bytes).finally(() => helper.endInput());
    // A failure to feed is reported below, unless the program has failed too.
    feeding.catch(() => {});
    const packed: Buffer[] = [];
    try {
      for await (const chunk of helper.output(program)) packed.push(Buffer.from(chunk));
      await feeding;
      signal?.throwIfAborted();
      return packed;
    } catch (error) {
      if (error instanceof KilledHelperError) throw error;
      throw new GangsawError(reasonOf(error) + complaint);
    } finally {
      signal?.removeEventListener('abort', kill);
    }
  }
}
