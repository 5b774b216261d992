import type { RunProgress } from '../manager/engine/progress.js';
import type { Notice } from '../model/events.js';
import { printable } from '../model/text.js';
import { steadyMs } from '../model/time.js';
import { columnsOf, isTerminal } from '../posix/terminal.js';
import { LF } from '../records/scanner.js';
import { writeStderr } from './print.js';
import { closingLine, progressLine, progressText } from './progress-line.js';
import { withoutProgressBars } from './worker-bars.js';

const REDRAW_MS = { terminal: 250, log: 1000 };
const LOG_COLUMNS = 100;
const CLEAR_LINE = '\r\x1b[K';
const COLOURS = { info: '2', warning: '33', error: '31' };

/**
 * Everything that goes to stderr, so that messages, the progress line and the prompt never garble each other.
 */
export class Screen {
  readonly #quiet: boolean;
  readonly #isTerminal = isTerminal(2) && process.env.TERM !== 'dumb';
  readonly #startedMs = steadyMs();
  #progress: (() => RunProgress) | undefined;
  #timer: NodeJS.Timeout | undefined;
  #prompt: string | undefined;
  /** The cursor is on the progress line or the prompt, which must be cleared before anything is written. */
  #isOnOwnLine = false;
  /** Progress was shown or asked for, so a run that succeeds ends with a summary. */
  #owesClosingLine = false;
  /** Output is being written to the same terminal, or has left its last line open. */
  #isStdoutMidLine = false;

  constructor(quiet: boolean) {
    this.#quiet = quiet;
  }

  /** With `asked`, which is --progress, progress is shown even where stderr is no terminal. */
  showProgress(progress: () => RunProgress, asked: boolean): void {
    if (this.#quiet || !(asked || this.#isTerminal)) return;
    this.#progress = progress;
    this.#owesClosingLine = asked;
    const intervalMs = this.#isTerminal ? REDRAW_MS.terminal : REDRAW_MS.log;
    this.#timer = setInterval(() => this.#draw(progress()), intervalMs);
    this.#timer.unref();
  }

  /** Shows the prompt again once the user has ended a line. With no text, removes it for good. */
  prompt(text?: string): void {
    this.#prompt = text;
    this.#isOnOwnLine = text === undefined;
    this.#clear();
    this.#restorePrompt();
  }

  notice({ level, text }: Notice): void {
    if (level === 'info' && this.#quiet) return;
    const hasColour = this.#isTerminal && !process.env.NO_COLOR;
    const name = hasColour ? `\x1b[${COLOURS[level]}mgangsaw:\x1b[0m` : 'gangsaw:';
    this.write(`${name} ${printable(text)}\n`);
  }

  /** Writes lines from the workers' stderr. Where the run's progress is drawn, their own is left out. */
  passOn(lines: Buffer): void {
    const shown = this.#isTerminal && this.#progress ? withoutProgressBars(lines) : lines;
    if (shown.length > 0) this.write(shown);
  }

  write(lines: string | Buffer): void {
    this.#clear();
    writeStderr(lines);
    this.#restorePrompt();
  }

  /** Runs a write to stdout, where that is this terminal too, with the progress line out of its way. */
  async yieldTo(write: () => Promise<void>, buffers: readonly Buffer[]): Promise<void> {
    this.#clear();
    this.#isStdoutMidLine = true;
    await write();
    const lastByte = buffers.at(-1)?.at(-1) ?? LF;
    this.#isStdoutMidLine = lastByte !== LF;
    this.#restorePrompt();
  }

  close(succeeded: boolean): void {
    clearInterval(this.#timer);
    this.#prompt = undefined;
    this.#clear();
    if (!succeeded || !this.#progress || !this.#owesClosingLine || this.#isStdoutMidLine) return;
    this.notice({ level: 'info', text: closingLine(this.#progress(), steadyMs() - this.#startedMs) });
  }

  #draw(progress: RunProgress): void {
    if (this.#isStdoutMidLine || this.#prompt !== undefined) return;
    if (progress.jobs === progress.jobsEnded) return this.#clear();
    const elapsedMs = steadyMs() - this.#startedMs;
    this.#owesClosingLine = true;
    this.#isOnOwnLine = this.#isTerminal;
    if (this.#isTerminal) writeStderr(CLEAR_LINE + progressLine(progress, elapsedMs, columnsOf(2)));
    else writeStderr(`gangsaw: ${progressText(progress, elapsedMs, LOG_COLUMNS)}\n`);
  }

  #clear(): void {
    if (this.#isOnOwnLine) writeStderr(this.#isTerminal ? CLEAR_LINE : '\n');
    this.#isOnOwnLine = false;
  }

  #restorePrompt(): void {
    if (this.#prompt === undefined || this.#isStdoutMidLine) return;
    writeStderr(this.#prompt);
    this.#isOnOwnLine = true;
  }
}
