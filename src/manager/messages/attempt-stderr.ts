import { KiB, MiB } from '../../model/limits.js';
import { Queue } from '../../model/queue.js';
import type { Range } from '../../model/range.js';
import { steadyMs } from '../../model/time.js';

/** Long enough for a program to exit after it has printed why. */
const DELAY_MS = 1000;
/** Older lines are shown early, or forgotten, to keep within these. */
const HELD_BYTES_MAX = 64 * KiB;
const REMEMBERED_BYTES_MAX = MiB;

interface AttemptStderrHooks {
  readonly show: (lines: Buffer) => void;
  readonly isAhead: () => boolean;
  readonly onFirstLine: () => void;
}

/** One attempt's stderr: see `JobStderr`. Its text is Latin-1, which keeps every byte. */
export class AttemptStderr {
  range: Range;
  readonly #hooks: AttemptStderrHooks;
  /** How often earlier attempts at the range have written each line that this one has yet to write. */
  readonly #repeats = new Map<string, number>();
  readonly #shown = new TextQueue();
  readonly #held = new TextQueue();
  #timer: NodeJS.Timeout | undefined;
  #state: 'running' | 'done' | 'failed' | 'dropped' = 'running';
  #hasWritten = false;

  constructor(range: Range, earlier: readonly AttemptStderr[], hooks: AttemptStderrHooks) {
    this.range = range;
    this.#hooks = hooks;
    for (const other of earlier) {
      for (const line of linesOf(other.#shown.text + other.#held.text))
        this.#repeats.set(line, (this.#repeats.get(line) ?? 0) + 1);
    }
  }

  get hasEnded(): boolean {
    return this.#state !== 'running';
  }

  get holdsLines(): boolean {
    return this.#held.bytes > 0;
  }

  get rememberedBytes(): number {
    return this.#shown.bytes;
  }

  write(lines: Buffer): void {
    const text = this.#withoutRepeats(lines.toString('latin1'));
    if (text === '' || this.#state === 'dropped') return;
    if (!this.#hasWritten) this.#hooks.onFirstLine();
    this.#hasWritten = true;
    this.#held.push(text);
    if (this.#state === 'done' || !this.#hooks.isAhead()) return this.showHeld();
    while (this.#held.bytes > HELD_BYTES_MAX) this.#showOldest();
    if (this.#state === 'running') this.#timer ??= setTimeout(() => this.#showDue(), DELAY_MS);
  }

  /** `range` is the attempt's after any trim. */
  end(range: Range, hasSucceeded: boolean): void {
    clearTimeout(this.#timer);
    this.range = range;
    this.#state = hasSucceeded ? 'done' : 'failed';
    if (hasSucceeded) this.showHeld();
  }

  showHeld(): void {
    while (this.holdsLines) this.#showOldest();
  }

  /** Shows nothing more of an attempt that has failed. */
  drop(): void {
    if (this.#state !== 'failed') return;
    this.#state = 'dropped';
    while (this.holdsLines) this.#held.shift();
  }

  #withoutRepeats(text: string): string {
    if (this.#repeats.size === 0) return text;
    let kept = '';
    for (const line of linesOf(text)) {
      const count = this.#repeats.get(line) ?? 0;
      if (count === 0) kept += line;
      else if (count === 1) this.#repeats.delete(line);
      else this.#repeats.set(line, count - 1);
    }
    return kept;
  }

  #showDue(): void {
    while (steadyMs() - this.#held.oldestMs >= DELAY_MS) this.#showOldest();
    const waitMs = this.#held.oldestMs + DELAY_MS - steadyMs();
    this.#timer = this.holdsLines ? setTimeout(() => this.#showDue(), waitMs) : undefined;
  }

  #showOldest(): void {
    const text = this.#held.shift();
    this.#shown.push(text);
    while (this.#shown.bytes > REMEMBERED_BYTES_MAX) this.#shown.shift();
    this.#hooks.show(Buffer.from(text, 'latin1'));
  }
}

/** Pieces of text, in the order in which they came. */
class TextQueue {
  bytes = 0;
  readonly #pieces = new Queue<{ text: string; atMs: number }>();

  /** Infinity where there is none. */
  get oldestMs(): number {
    return this.#pieces.first?.atMs ?? Infinity;
  }

  get text(): string {
    return Array.from(this.#pieces, ({ text }) => text).join('');
  }

  push(text: string): void {
    this.#pieces.push({ text, atMs: steadyMs() });
    this.bytes += text.length;
  }

  shift(): string {
    const text = this.#pieces.shift()?.text ?? '';
    this.bytes -= text.length;
    return text;
  }
}

function linesOf(text: string): string[] {
  return text.match(/[^\n]*\n|[^\n]+/g) ?? [];
}
