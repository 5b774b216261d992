import { TERMINATE_GRACE_MS } from '../../model/limits.js';
import type { Sink, SinkEnd, SinkPacking } from '../sinks/sink.js';
import type { Packing } from './packings.js';
import { PieceQueue, type PackedOutput, type Piece } from './piece-queue.js';

/** How long a piece that is not full waits for the output of further works. */
const PIECE_WAIT_MS = 200;
/** The journal's note of what the partial file ends in. */
export const ENDING_NOTE = 'the archive ends in';

/** Who packed the last bytes of an archive. */
export type Ending = 'nothing' | 'our piece' | "the command's own";

export interface PackingSinkOptions extends PackedOutput {
  readonly emptyArchive: Buffer;
  readonly notice: (text: string) => void;
}

/**
 * Packs what is written to another sink, in pieces that are each an archive of their own. A write resolves
 * before its bytes are packed, so that many pieces are under way at once. Small works share a piece, and a
 * large one has several. A work counts as written once a piece has ended with it or with a later work, since
 * only there can a resumed run carry on.
 */
export class PackingSink implements Sink, SinkPacking {
  readonly packing: SinkPacking = this;
  readonly compression: string;
  readonly journal: Sink['journal'];
  readonly noteInput: Sink['noteInput'];
  readonly onStamp: Sink['onStamp'];
  readonly mark: Sink['mark'];
  readonly cutBack: Sink['cutBack'];
  readonly #inner: Sink;
  readonly #options: PackingSinkOptions;
  readonly #queue: PieceQueue;
  /** The piece that is being filled. */
  #piece: Piece | undefined;
  /** The actions of the works that wait for a piece to end between two works. */
  #waitingWorks: (() => void)[] = [];
  #isInsideWork = false;
  /** The piece is to end with the work that is being written. */
  #isEndDue = false;
  #timer: NodeJS.Timeout | undefined;
  #ending: Ending;
  #isAbandoned = false;

  constructor(inner: Sink, options: PackingSinkOptions) {
    this.compression = options.packing.name;
    this.#inner = inner;
    this.#options = options;
    this.#queue = new PieceQueue(options, inner);
    this.#ending = (inner.resumed?.get(ENDING_NOTE) as Ending | undefined) ?? 'nothing';
    this.journal = inner.journal?.bind(inner);
    this.noteInput = inner.noteInput?.bind(inner);
    this.onStamp = inner.onStamp?.bind(inner);
    const [mark, cutBack] = [inner.mark?.bind(inner), inner.cutBack?.bind(inner)];
    this.mark = mark && (() => this.flush().then(mark));
    this.cutBack =
      cutBack &&
      (async (start) => {
        if (start.bytes === 0) this.#noteEnding('nothing');
        await cutBack(start);
      });
  }

  async write(buffers: readonly Buffer[]): Promise<void> {
    this.#isInsideWork = true;
    for (const buffer of buffers) {
      for (let copied = 0; copied < buffer.length && !this.#isAbandoned;) {
        this.#queue.throwIfFailed();
        this.#piece ??= await this.#newPiece();
        const count = buffer.copy(this.#piece.buffer, this.#piece.filled, copied);
        this.#piece.filled += count;
        copied += count;
        if (this.#piece.filled < this.#piece.buffer.length && !this.#isAbandoned) continue;
        this.#endPiece();
        this.#isEndDue = true;
      }
    }
  }

  async writeAsIs(buffers: readonly Buffer[]): Promise<void> {
    if (this.#isAbandoned) return;
    if (!this.#isInsideWork) this.#endPieceBetweenWorks();
    this.#isInsideWork = true;
    this.#isEndDue = true;
    this.#noteEnding("the command's own");
    this.#queue.afterwards(() => this.#inner.write(buffers));
    await this.#queue.settled();
    if (!this.#isAbandoned) this.#queue.throwIfFailed();
  }

  notePackedByCommand({ name: compression }: Packing): void {
    const { name, packing, notice } = this.#options;
    if (compression !== packing.name)
      notice(`${name} holds ${compression} and not ${packing.name}, since the command has packed it so`);
  }

  endWork(onWritten: () => void): void {
    if (this.#isAbandoned) return;
    this.#isInsideWork = false;
    this.#waitingWorks.push(onWritten);
    if (this.#isEndDue || !this.#piece) this.#endPieceBetweenWorks();
    else this.#timer ??= setTimeout(() => this.#endPieceSoon(), PIECE_WAIT_MS);
  }

  async flush(): Promise<void> {
    this.#endPieceBetweenWorks();
    await this.#queue.settled();
  }

  abandon(): void {
    this.#isAbandoned = true;
    this.#endPieceSoon();
    // Only under a journal is anything gained by packing what has been taken.
    if (this.journal) setTimeout(() => this.#giveUp(), TERMINATE_GRACE_MS).unref();
    else this.#giveUp();
  }

  async close(end: SinkEnd): Promise<void> {
    // Output that ends inside a work has no place from which a resumed run could carry on.
    if (this.#isInsideWork && end !== 'complete') this.#waitingWorks = [];
    if (end === 'discarded') this.#giveUp();
    this.#endPieceBetweenWorks();
    // The reader of a FIFO may never read.
    if (this.journal || !this.#isAbandoned) await this.#queue.settled();
    try {
      if (end === 'complete') this.#queue.throwIfFailed();
    } catch (error) {
      await this.#inner.close('resumable');
      throw error;
    }
    await this.#inner.close(end, this.#trailer);
  }

  /** BGZF always ends in an empty archive. The others need one only to be an archive at all. */
  get #trailer(): Buffer | undefined {
    const { packing, emptyArchive } = this.#options;
    const endsInBgzf = this.#ending === 'our piece' && packing.packer === 'bgzf';
    return endsInBgzf || this.#ending === 'nothing' ? emptyArchive : undefined;
  }

  #newPiece(): Promise<Piece> {
    this.#noteEnding('our piece');
    return this.#queue.newPiece();
  }

  #endPiece(): void {
    if (this.#piece) this.#queue.add(this.#piece);
    this.#piece = undefined;
  }

  #endPieceSoon(): void {
    if (this.#isInsideWork) this.#isEndDue = true;
    else this.#endPieceBetweenWorks();
  }

  #endPieceBetweenWorks(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#isEndDue = false;
    this.#endPiece();
    const works = this.#waitingWorks.splice(0);
    this.#queue.afterwards(() => works.forEach((onWritten) => onWritten()));
  }

  #noteEnding(ending: Ending): void {
    if (ending === this.#ending) return;
    this.#ending = ending;
    this.journal?.().notes.set(ENDING_NOTE, ending);
  }

  #giveUp(): void {
    this.#isAbandoned = true;
    this.#queue.fail(new Error('the output was given up'));
  }
}
