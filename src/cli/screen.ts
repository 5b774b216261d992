import type { RunProgress } from '../manager/progress.js';
import type { Notice } from '../model/events.js';
import { printable } from '../model/text.js';
import { steadyMs } from '../model/time.js';
import { columnsOf, isTerminal } from '../posix/terminal.js';
import { LF } from '../records/scanner.js';
import { writeStderr } from './print.js';
import { closingLine, progressLine } from './progress-line.js';

const REDRAW_MS = { terminal: 250, log: 1000 };
const CLEAR_LINE = '\r\x1b[K';
const COLOURS = { info: '2', warning: '33', error: '31' };

/** Everything that goes to stderr, so that messages, the progress line and the prompt never garble each other. */
export class Screen {
  readonly #quiet: boolean;
  readonly #isTerminal = isTerminal(2) && process.env.TERM !== 'dumb';
  readonly #startedMs = steadyMs();
  #progress: (() => RunProgress) | undefined;
  #timer: NodeJS.Timeout | undefined;
  #prompt: string | undefined;
  /** The cursor is on a line of ours. */
  #drawn = false;
  #everDrawn = false;
  /** Output is being written to the same terminal, or has left its last line open. */
  #yielding = false;

  constructor(quiet: boolean) {
    this.#quiet = quiet;
  }

  /** `asked` is --progress. */
  showProgress(progress: () => RunProgress, asked: boolean): void {
    if (this.#quiet || !(asked || this.#isTerminal)) return;
    this.#progress = progress;
    this.#everDrawn = asked;
    this.#timer = setInterval(
      () => this.#draw(),
      this.#isTerminal ? REDRAW_MS.terminal : REDRAW_MS.log,
    ).unref();
  }

  /** Call once the user has ended a line, or with nothing once they have ended their input. */
  prompt(text?: string): void {
    this.#prompt = text;
    this.#drawn = text === undefined;
    this.#clear();
    this.#restorePrompt();
  }

  notice({ level, text }: Notice): void {
    if (level === 'info' && this.#quiet) return;
    const name =
      this.#isTerminal && !process.env.NO_COLOR ? `\x1b[${COLOURS[level]}mgangsaw:\x1b[0m` : 'gangsaw:';
    this.write(`${name} ${printable(text)}\n`);
  }

  write(lines: string | Buffer): void {
    this.#clear();
    writeStderr(lines);
    this.#restorePrompt();
  }

  /** Around a write to a stdout that is this terminal too. */
  async yieldTo(write: () => Promise<void>, buffers: readonly Buffer[]): Promise<void> {
    this.#clear();
    this.#yielding = true;
    await write();
    this.#yielding = (buffers.at(-1)?.at(-1) ?? LF) !== LF;
    this.#restorePrompt();
  }

  close(succeeded: boolean): void {
    clearInterval(this.#timer);
    this.#prompt = undefined;
    this.#clear();
    if (succeeded && this.#everDrawn && !this.#yielding)
      this.notice({ level: 'info', text: closingLine(this.#progress!(), steadyMs() - this.#startedMs) });
  }

  #draw(): void {
    const progress = this.#progress!();
    if (this.#yielding || this.#prompt !== undefined) return;
    if (progress.jobs === progress.jobsEnded) return this.#clear();
    const elapsedMs = steadyMs() - this.#startedMs;
    this.#everDrawn = true;
    this.#drawn = this.#isTerminal;
    writeStderr(
      this.#isTerminal
        ? CLEAR_LINE + progressLine(progress, elapsedMs, columnsOf(2))
        : `gangsaw: ${progressLine(progress, elapsedMs, 100).replace(/^\[.*?\] /, '')}\n`,
    );
  }

  #clear(): void {
    if (this.#drawn) writeStderr(this.#isTerminal ? CLEAR_LINE : '\n');
    this.#drawn = false;
  }

  #restorePrompt(): void {
    if (this.#prompt === undefined || this.#yielding) return;
    writeStderr(this.#prompt);
    this.#drawn = true;
  }
}
