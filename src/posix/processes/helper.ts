import { GangsawError, STATUS, codeOf, explain } from '../../model/errors.js';
import { describeFailure, statusOf } from '../../model/failure.js';
import { KiB } from '../../model/limits.js';
import type { ScriptChecks } from '../../model/worker.js';
import { writeSome } from '../descriptor.js';
import { patiently } from '../patiently.js';
import { Reader } from '../pipes/reader.js';
import { Watch } from '../pipes/watch.js';
import { Child, environmentOf } from './child.js';
import type { Guard } from './guard.js';
import type { Exit } from './reaper.js';

const CHUNK_BYTES = 256 * KiB;

export interface HelperOptions {
  readonly argv: readonly string[];
  readonly checks?: ScriptChecks;
  readonly guard: Guard;
  readonly env?: Readonly<Record<string, string>>;
  /** How much each of its pipes should hold. */
  readonly pipeBytes?: number;
  readonly onStderr: (lines: Buffer) => void;
}

/** A helper has died of a signal that gangsaw did not send. */
export class KilledHelperError extends GangsawError {}

/** Runs a helper's whole task, and again each time that the helper is killed, up to `retries` times. */
export async function againIfKilled<Result>(retries: number, run: () => Promise<Result>): Promise<Result> {
  for (let retriesLeft = retries; ; retriesLeft--) {
    try {
      return await run();
    } catch (error) {
      if (!(error instanceof KilledHelperError) || retriesLeft === 0) throw error;
    }
  }
}

/** A program that serves a job without being one of its workers: a decompressor, or a merge command. */
export class Helper {
  readonly #child: Child;
  readonly #reader: Reader;
  readonly #exit: Promise<Exit>;
  /** A `write` that waits for room in the program's stdin. */
  #blockedWriter: { watch: Watch; wake(): void } | undefined;
  #isClosed = false;

  private constructor({ argv, checks, guard, env, pipeBytes = CHUNK_BYTES, onStderr }: HelperOptions) {
    let onExit!: (exit: Exit) => void;
    this.#exit = new Promise((resolve) => (onExit = resolve));
    this.#child = Child.start({
      argv,
      checks,
      guard,
      env: environmentOf({ ...process.env, ...env }),
      pipeBytes,
      onStderr,
      onExit,
    });
    this.#reader = new Reader(this.#child.stdout);
    void this.#exit.then(() => this.endInput());
  }

  /** `ifMissing` is the message for a program that is not installed. */
  static async start(options: HelperOptions, ifMissing?: string): Promise<Helper> {
    try {
      return await patiently(() => new Helper(options));
    } catch (error) {
      if (ifMissing !== undefined && codeOf(error) === 'ENOENT')
        throw new GangsawError(ifMissing, STATUS.gangsaw);
      throw explain(`cannot run ${options.argv[0]}`, error);
    }
  }

  /** Writes to the program's stdin. Once the program has exited, the bytes are dropped. */
  async write(bytes: Buffer): Promise<void> {
    for (let written = 0; written < bytes.length && this.#child.stdin !== undefined;) {
      const fd = this.#child.stdin;
      const count = writeSome(fd, bytes.subarray(written));
      if (count >= 0) written += count;
      else await this.#untilWritable(fd);
    }
  }

  endInput(): void {
    this.#wakeWriter();
    this.#child.closeStdin();
  }

  /** The program's stdout; each chunk is overwritten by the next. Throws at the end unless it exited 0. */
  async *output(name: string): AsyncGenerator<Buffer> {
    try {
      yield* this.#reader.chunks(CHUNK_BYTES);
      const ownExit = await this.#exit;
      this.#child.drainLines();
      const exit = this.#child.script?.failedCommand ?? ownExit;
      if (exit.kind === 'exited' && exit.code === 0) return;
      const ErrorClass = exit.kind === 'signalled' && !this.#isClosed ? KilledHelperError : GangsawError;
      throw new ErrorClass(`${name} ${describeFailure(exit)}`, statusOf(exit, [1]));
    } finally {
      await this.close();
    }
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    if (!this.#child.exit) this.#child.stop('force');
    this.endInput();
    this.#reader.close();
    await this.#child.dispose();
  }

  #untilWritable(fd: number): Promise<void> {
    return new Promise((wake) => {
      this.#blockedWriter = { wake, watch: new Watch(fd, 'writable', () => this.#wakeWriter()) };
    });
  }

  #wakeWriter(): void {
    const writer = this.#blockedWriter;
    this.#blockedWriter = undefined;
    writer?.watch.close();
    writer?.wake();
  }
}
