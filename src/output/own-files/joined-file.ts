import { closeSync, openSync } from 'node:fs';
import { BGZF_END } from '../../containers/bgzf.js';
import { unpackedChunks } from '../../input/archives/unpack-bytes.js';
import {
  familyFor,
  newDigest,
  ruleFor,
  type FileFamily,
  type FileRule,
  type FileRules,
  type HeldFile,
} from '../../model/held-files.js';
import { KiB } from '../../model/limits.js';
import { writeAll, writeAllSync } from '../../posix/descriptor.js';
import type { Guard } from '../../posix/processes/guard.js';
import { chunksIn, type HeldPart } from '../../protocol/held-part.js';
import { partOf, type Readable } from '../../protocol/output-parts.js';
import { shapeOf } from '../../trial/comparison.js';
import { ContainerJoin, containerIn } from '../container-join.js';
import { Obstructed } from '../obstructed.js';
import type { Packers } from '../packing/packers.js';
import { MAGIC_BYTES, packingShownBy, type Packing } from '../packing/packings.js';
import { OnceLines } from './once-lines.js';
import { Trim } from './trim.js';

/** A smaller write is not worth another thread. */
const OFF_THREAD_BYTES_MIN = 64 * KiB;
const NEVER = new AbortController().signal;

type Chunks = AsyncIterable<Buffer> | Iterable<Buffer>;

export interface JoinTools {
  readonly guard: Guard;
  readonly packers: Packers;
}

/** One of a command's files, as it grows from its works' copies. It holds no descriptor between two. */
export class JoinedFile {
  /** The first work's copy, with the mode and the time of the last that has set them. */
  held: HeldFile;
  readonly rule: FileRule;
  /** Where the bytes lie until they are put in place. */
  readonly path: string;
  readonly #tools: JoinTools;
  /** A family's rule has been found for other files, so it is checked more closely. */
  readonly #family: FileFamily | undefined;
  /** What a later copy is compared with: the first one's digest, its header, or its first line. */
  #sign: string | undefined;
  #packing: Packing | undefined;
  #needsBgzfEnd = false;
  #trailer: Buffer;
  readonly #containers: ContainerJoin;
  /** The file is a lead's. */
  readonly #isOnlyCopy: boolean;
  /** Set for a log. */
  readonly #onceLines: OnceLines | undefined;

  constructor(first: HeldFile, rules: FileRules, path: string, tools: JoinTools) {
    const rule = ruleFor(rules, first.name)!;
    this.#family = familyFor(rules, first.name);
    this.held = first;
    this.rule = rule;
    this.path = path;
    this.#tools = tools;
    this.#isOnlyCopy = rules.takesAny === true;
    this.#containers = new ContainerJoin(first.name);
    this.#trailer = Buffer.from((rule.kind === 'joined' && rule.trailer) || '', 'latin1');
    this.#onceLines = rule.kind === 'log' ? new OnceLines(rule.onceLines ?? []) : undefined;
    closeSync(openSync(path, 'wx', 0o600));
  }

  /** A copy that `isLastWord` is that of a command which has failed, and ends the file as it is. */
  async add(part: HeldPart, output: Readable, isLastWord: boolean): Promise<void> {
    const { rule, held } = this;
    if ((part.kind === 'appended') !== (held.kind === 'appended')) throw this.#obstruction();
    if (part.hasOwnMode) this.held = { ...this.held, mode: part.mode, hasOwnMode: true };
    this.held = { ...this.held, mtimeMs: part.mtimeMs };
    if (isLastWord) this.#trailer = Buffer.alloc(0);
    const copy = partOf(output, part);
    const isContainer = (this.#containers.name ?? containerIn(copy)) !== undefined;
    if (isContainer && rule.kind !== 'same' && !this.#isOnlyCopy) return this.#addContainer(copy, isLastWord);
    const packing = packingShownBy(output.read(part.start, Math.min(MAGIC_BYTES, part.size)));
    const packed = chunksIn(output, part);
    const plain = packing
      ? unpackedChunks(chunksIn(output, part), this.#tools.guard)
      : chunksIn(output, part);
    if (rule.kind === 'same') return this.#addSame(rule.digest, plain, packed);
    if (rule.kind === 'log') return this.#addToLog(part, output, isLastWord);
    if (part.size === 0) return;
    if (this.#sign !== undefined && packing !== this.#packing) throw this.#obstruction();
    this.#packing = packing;
    const isWhole = rule.headerLines === 0 && rule.trailer === undefined;
    return isWhole ? this.#addWhole(part, output) : this.#addTrimmed(rule.headerLines, plain);
  }

  /** Call it once, after the last work. */
  async finish(): Promise<void> {
    if (this.#sign !== undefined && this.#trailer.length > 0)
      await this.#append(this.#packed([this.#trailer]));
    const ending = this.#containers.end();
    if (ending) await this.#append([ending]);
    if (this.#needsBgzfEnd) await this.#append([BGZF_END]);
    if (this.#onceLines) await this.#append([this.#onceLines.closing]);
  }

  async #addToLog(part: HeldPart, output: Readable, isLastWord: boolean): Promise<void> {
    const { opening, body } = this.#onceLines!.take(output, part, isLastWord);
    await this.#append([opening]);
    await this.#append(chunksIn(output, body));
  }

  async #addSame(wanted: string | undefined, plain: Chunks, packed: Chunks): Promise<void> {
    const digest = newDigest();
    for await (const chunk of plain) digest.update(chunk);
    const isFirst = this.#sign === undefined;
    const sign = digest.digest('hex');
    this.#sign ??= wanted ?? sign;
    if (sign !== this.#sign) throw this.#obstruction();
    if (isFirst) await this.#append(packed);
  }

  /** The rule is about the records as text, of which a container can lose none. */
  async #addContainer(copy: Readable, isLastWord: boolean): Promise<void> {
    const { rule } = this;
    if (isLastWord) throw new Obstructed({ kind: 'failsMidway', path: this.held.name });
    const losesLines = rule.kind === 'joined' && (rule.headerLines > 0 || Boolean(rule.trailer));
    const chunks = losesLines || this.#sign !== undefined ? undefined : await this.#containers.add(copy);
    if (!chunks) throw this.#obstruction();
    await this.#append(chunks);
  }

  /** Archives are joined end to end. Of BGZF's end mark, only the last is kept. */
  #addWhole({ start, end }: HeldPart, output: Readable): Promise<void> {
    const markStart = end - BGZF_END.length;
    const mayHaveMark = this.#packing !== undefined && markStart >= start;
    const hasMark = mayHaveMark && output.read(markStart, BGZF_END.length).equals(BGZF_END);
    this.#needsBgzfEnd = hasMark;
    const [firstLine = ''] = output
      .read(start, Math.min(KiB, end - start))
      .toString('latin1')
      .split('\n');
    const mayHaveHeader = this.#family !== undefined && !this.#family.members && !this.#packing;
    if (mayHaveHeader && firstLine === this.#sign) throw this.#obstruction();
    this.#sign ??= firstLine;
    return this.#append(chunksIn(output, { start, end: hasMark ? markStart : end }));
  }

  async #addTrimmed(headerLines: number, plain: Chunks): Promise<void> {
    const trim = new Trim(headerLines, this.#trailer.length);
    this.#needsBgzfEnd = this.#packing?.packer === 'bgzf';
    await this.#append(this.#packed(trim.body(plain, this.#sign === undefined)));
    // A header may tell the time, but a first row must not pass for one.
    const header = trim.header.toString('latin1');
    const sign = this.#family ? header : shapeOf(header);
    this.#sign ??= sign;
    if (sign !== this.#sign || !trim.ending.equals(this.#trailer)) throw this.#obstruction();
  }

  /** Packs the bytes as the command does, if it does. */
  async *#packed(chunks: Chunks): AsyncGenerator<Buffer> {
    const packing = this.#packing;
    if (!packing) return yield* chunks;
    let piece: Buffer[] = [];
    let bytes = 0;
    const pack = async (): Promise<Buffer> => {
      const packed = await this.#tools.packers.pack(packing, Buffer.concat(piece), NEVER);
      [piece, bytes] = [[], 0];
      return Buffer.concat(packed);
    };
    for await (const chunk of chunks) {
      piece.push(Buffer.from(chunk));
      bytes += chunk.length;
      if (bytes >= packing.pieceBytes) yield await pack();
    }
    if (bytes > 0) yield await pack();
  }

  async #append(chunks: Chunks): Promise<void> {
    const fd = openSync(this.path, 'a');
    try {
      for await (const chunk of chunks) {
        if (chunk.length < OFF_THREAD_BYTES_MIN) writeAllSync(fd, chunk);
        else await writeAll(fd, [chunk]);
      }
    } finally {
      closeSync(fd);
    }
  }

  #obstruction(): Obstructed {
    return new Obstructed({ kind: 'cannotJoin', file: this.held.name });
  }
}
