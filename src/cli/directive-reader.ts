import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { isCount } from '../manager/options.js';
import { reasonOf, usageError } from '../model/errors.js';
import { KiB } from '../model/limits.js';
import { isStdin } from '../model/stdin.js';
import { excerpt } from '../model/text.js';
import { Reader } from '../posix/pipes/reader.js';
import { isTerminal } from '../posix/terminal.js';
import {
  DirectiveLines,
  isJsonDirective,
  parsePlainDirective,
  type Directive,
  type DirectiveLine,
} from '../protocol/directives.js';
import { Backlog, type JobDirective } from './backlog.js';
import type { Flags } from './flags.js';
import { PipedDataDetector } from './piped-data-detector.js';
import { eventsTakeStdout, type Session } from './session.js';

/** How long a path waits for the count that may follow it. */
const PAIRING_MS = 100;
const PROMPT = 'gangsaw> ';
const GREETING = 'Type a path to run a file, or a number to set the worker count. Ctrl-D finishes.\n';

type NumberedDirective = Directive & { line: number };

/** Reads directives from stdin until it ends, and acts on each as it comes. */
export class DirectiveReader {
  sawBad = false;
  readonly #session: Session;
  readonly #flags: Flags;
  readonly #interactive = isTerminal(0);
  readonly #detector = new PipedDataDetector(this.#interactive);
  /** Not yet applied: a path that waits for its count, or every line while stdin may still be data. */
  readonly #pending: NumberedDirective[] = [];
  #timer: NodeJS.Timeout | undefined;
  #firstLineDescription: string | undefined;
  /** Under --paired, the path that waits for its mate. */
  #firstOfPair: (JobDirective & { readonly path: string }) | undefined;
  readonly #backlog: Backlog;
  /** Under --as-one: the paths so far, which become one job when stdin ends. */
  readonly #joinedPaths: string[] = [];

  constructor(session: Session, flags: Flags) {
    this.#session = session;
    this.#flags = flags;
    this.#backlog = new Backlog(session.manager, (line, error) => this.#reject(line, error));
  }

  async run(): Promise<void> {
    const {
      manager: { host },
      screen,
    } = this.#session;
    const reader = new Reader(0);
    const lines = new DirectiveLines();
    void host.whenStopped.then(() => reader.close());
    try {
      if (this.#interactive) {
        screen.write(GREETING);
        screen.prompt(PROMPT);
      }
      for await (const chunk of reader.chunks(16 * KiB)) {
        if (this.#interactive) screen.prompt(PROMPT);
        await this.#take(lines.push(chunk));
        if (this.#detector.isCertainlyData) throw this.#pipedDataError();
        await this.#backlog.drainTo();
      }
      if (host.stopped) return;
      await this.#take(lines.end());
      if (this.#detector.isProbablyData) throw this.#pipedDataError();
      this.#flush();
      if (this.#joinedPaths.length > 0) this.#session.manager.submit(this.#joinedPaths);
      if (this.#firstOfPair)
        this.#reject(this.#firstOfPair.line, '--paired needs a second path after this one');
      await this.#backlog.drainTo(0);
    } finally {
      if (this.#interactive) screen.prompt();
      clearTimeout(this.#timer);
      reader.close();
    }
  }

  async #take(lines: Iterable<DirectiveLine>): Promise<void> {
    const all = [...lines];
    const parse = await parserFor(all);
    for (const { number, text } of all) {
      const directive = { line: number, ...disambiguate(parse(text)) };
      this.#firstLineDescription ??=
        directive.kind === 'bad'
          ? `line ${number}: ${directive.error}`
          : `line ${number} is ${excerpt(text ?? '', 40)}`;
      this.#enqueue(directive);
    }
    if (this.#pending.length > 0) this.#timer ??= setTimeout(() => this.#flush(), PAIRING_MS);
  }

  #enqueue(directive: NumberedDirective): void {
    this.#detector.see(directive);
    const isCountAfterPath = directive.kind === 'workers' && this.#pending.at(-1)?.kind === 'job';
    // The count goes first, so that the path is cut for it from the start.
    if (isCountAfterPath) this.#pending.splice(-1, 0, directive);
    else this.#pending.push(directive);
    const mayGetCount = directive.kind === 'job' && directive.plain;
    if (this.#detector.isDirectives) this.#flush(mayGetCount ? 1 : 0);
  }

  /** Applies the pending directives, but for the last `keep`. */
  #flush(keep: number = 0): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    for (const directive of this.#pending.splice(0, this.#pending.length - keep)) {
      try {
        if (!this.#session.manager.host.stopped) this.#apply(directive);
      } catch (error) {
        this.#reject(directive.line, reasonOf(error));
      }
    }
  }

  #apply(directive: NumberedDirective): void {
    const { manager } = this.#session;
    if (directive.kind === 'bad') throw new Error(directive.error);
    if (directive.kind === 'cancel') return this.#backlog.cancel(directive.id, directive.line);
    if (directive.workers !== undefined) manager.resize(directive.workers);
    if (directive.kind !== 'job') return;
    const { output, id } = directive;
    // At the prompt there is no shell to expand `~`.
    const isTyped = this.#interactive && directive.plain;
    const path = isTyped ? directive.path.replace(/^~(?=\/)/, () => homedir()) : directive.path;
    if (isStdin(path)) throw new Error('stdin carries the directives, so it cannot be an input too');
    const writesToStdout =
      (output ?? this.#flags.output ?? this.#flags.outputDir) === undefined && !isCount(this.#flags);
    if (writesToStdout && eventsTakeStdout(this.#flags))
      throw new Error('stdout carries the events, so this job needs an "output" file');
    const job = { path, id, output, line: directive.line };
    if (this.#flags.paired) return this.#addToPair(job);
    if (!this.#flags.asOne) return this.#backlog.add(job);
    if (id !== undefined || output !== undefined)
      throw new Error('under --as-one all paths make one job, so none can have its own "id" or "output"');
    this.#joinedPaths.push(path);
  }

  #addToPair(job: JobDirective & { readonly path: string }): void {
    const first = this.#firstOfPair;
    this.#firstOfPair = first ? undefined : job;
    if (!first) return;
    const path = [first.path, job.path];
    this.#backlog.add({ path, id: first.id ?? job.id, output: first.output ?? job.output, line: first.line });
  }

  #reject(line: number, error: string): void {
    const { host } = this.#session.manager;
    this.sawBad = true;
    // The line may have been meant as a job, so the shared output is not complete.
    host.sharedOutput?.markIncomplete();
    host.emit({ event: 'bad-directive', line, error });
    host.notice('error', `bad directive on line ${line}: ${error}`);
  }

  /** Emits the bad directives among the pending ones, and returns the one error that stands for them all. */
  #pipedDataError(): Error {
    const { host } = this.#session.manager;
    for (const directive of this.#pending) {
      if (directive.kind === 'bad')
        host.emit({ event: 'bad-directive', line: directive.line, error: directive.error });
    }
    return usageError(
      `stdin names no file that exists (${this.#firstLineDescription}). ` +
        'With no FILE, it carries directives; to work on the data in it, give - as the FILE',
    );
  }
}

/** The JSON parser needs a schema library, which is loaded only where one of the lines is JSON. */
async function parserFor(lines: readonly DirectiveLine[]): Promise<(text: string | undefined) => Directive> {
  const isJson = (text: string | undefined): text is string => text !== undefined && isJsonDirective(text);
  if (!lines.some(({ text }) => isJson(text))) return parsePlainDirective;
  const { parseJsonDirective } = await import('../protocol/json-directive.js');
  return (text) => (isJson(text) ? parseJsonDirective(text) : parsePlainDirective(text));
}

/**
 * Decides, by which files exist, whether spaces around a path are part of it, and whether digits are a count.
 */
function disambiguate(directive: Directive): Directive {
  if (directive.kind === 'job') {
    const trimmed = directive.path.trim();
    const hasStraySpaces = directive.plain && trimmed !== directive.path && !existsSync(directive.path);
    return hasStraySpaces ? { ...directive, path: trimmed } : directive;
  }
  const typed = directive.kind === 'cancel' ? undefined : directive.typed;
  if (typed === undefined || !existsSync(typed)) return directive;
  const advice = `say ./${typed} or {"workers":${Number(typed)}}`;
  return { kind: 'bad', error: `${typed} is both a worker count and the name of a file; ${advice}` };
}
