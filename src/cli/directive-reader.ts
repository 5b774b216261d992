import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { isCount } from '../manager/options.js';
import { reasonOf, usageError } from '../model/errors.js';
import { KiB } from '../model/limits.js';
import { isStdin } from '../model/stdin.js';
import { excerpt } from '../model/text.js';
import { Reader } from '../posix/reader.js';
import { isTerminal } from '../posix/terminal.js';
import {
  DirectiveLines,
  isJsonDirective,
  parsePlainDirective,
  type Directive,
  type DirectiveLine,
} from '../protocol/directives.js';
import { Backlog } from './backlog.js';
import type { Flags } from './flags.js';
import { Doubt } from './mistaken-data.js';
import { eventsTakeStdout, type Session } from './session.js';

/** How long a path waits for the count that may follow it. */
const PAIRING_MS = 100;
const PROMPT = 'gangsaw> ';
const GREETING = 'Type a path to run a file, or a number to set the worker count. Ctrl-D finishes.\n';

type Numbered = Directive & { line: number };

/** Reads directives from stdin until it ends, and acts on each as it comes. */
export class DirectiveReader {
  sawBad = false;
  readonly #session: Session;
  readonly #flags: Flags;
  readonly #doubt = new Doubt();
  readonly #interactive = isTerminal(0);
  /** A path that waits for its count; or, while it is in doubt what stdin holds, everything so far. */
  #held: Numbered[] = [];
  #timer: NodeJS.Timeout | undefined;
  #first: string | undefined;
  readonly #backlog: Backlog;

  constructor(session: Session, flags: Flags) {
    this.#session = session;
    this.#flags = flags;
    this.#backlog = new Backlog(session.manager, (line, error) => this.#reject(line, error));
    this.#doubt.isOver = this.#interactive;
  }

  async run(): Promise<void> {
    const {
      manager: { engine },
      screen,
    } = this.#session;
    const reader = new Reader(0);
    const lines = new DirectiveLines();
    void engine.whenStopped.then(() => reader.close());
    try {
      if (this.#interactive) screen.write(GREETING);
      if (this.#interactive) screen.prompt(PROMPT);
      for await (const chunk of reader.chunks(16 * KiB)) {
        if (this.#interactive) screen.prompt(PROMPT);
        await this.#take(lines.push(chunk));
        if (this.#doubt.isCertain) throw this.#mistake();
        await this.#backlog.drainTo();
      }
      if (engine.stopped) return;
      await this.#take(lines.end());
      if (this.#doubt.isLikely) throw this.#mistake();
      this.#flush();
      await this.#backlog.drainTo(0);
    } finally {
      if (this.#interactive) screen.prompt();
      clearTimeout(this.#timer);
      reader.close();
    }
  }

  async #take(lines: Iterable<DirectiveLine>): Promise<void> {
    const all = [...lines];
    const isJson = ({ text }: DirectiveLine): boolean => text !== undefined && isJsonDirective(text);
    const json = all.some(isJson) ? await import('../protocol/json-directive.js') : undefined;
    for (const line of all) {
      const directive = {
        ...unambiguous(isJson(line) ? json!.parseJsonDirective(line.text!) : parsePlainDirective(line.text)),
        line: line.number,
      };
      this.#first ??=
        directive.kind === 'bad'
          ? `line ${line.number}: ${directive.error}`
          : `line ${line.number} is ${excerpt(line.text!, 40)}`;
      this.#doubt.see(directive);
      const last = this.#held.at(-1);
      // The count goes first, so that the path is cut for it from the start.
      if (directive.kind === 'workers' && last?.kind === 'job') this.#held.splice(-1, 0, directive);
      else this.#held.push(directive);
      if (this.#doubt.isOver) this.#flush(directive.kind === 'job' && directive.plain ? 1 : 0);
    }
    if (this.#held.length > 0) this.#timer ??= setTimeout(() => this.#flush(), PAIRING_MS);
  }

  #flush(keep: number = 0): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    for (const directive of this.#held.splice(0, this.#held.length - keep)) {
      try {
        if (!this.#session.manager.engine.stopped) this.#obey(directive);
      } catch (error) {
        this.#reject(directive.line, reasonOf(error));
      }
    }
  }

  #obey(directive: Numbered): void {
    const { manager } = this.#session;
    if (directive.kind === 'bad') throw new Error(directive.error);
    if (directive.kind === 'cancel') return this.#backlog.cancel(directive.id, directive.line);
    if (directive.workers !== undefined) manager.resize(directive.workers);
    if (directive.kind !== 'job') return;
    const { output, id } = directive;
    // At the prompt there is no shell to do it.
    const path =
      this.#interactive && directive.plain
        ? directive.path.replace(/^~(?=\/)/, () => homedir())
        : directive.path;
    if (isStdin(path)) throw new Error('stdin carries the directives, so it cannot be an input too');
    if (
      eventsTakeStdout(this.#flags) &&
      (output ?? this.#flags.output) === undefined &&
      !isCount(this.#flags)
    ) {
      throw new Error('stdout carries the events, so this job needs an "output" file');
    }
    this.#backlog.add({ path, id, output, line: directive.line });
  }

  #reject(line: number, error: string): void {
    const { context, shared } = this.#session.manager.engine;
    this.sawBad = true;
    // It may have been meant as a job.
    shared?.spoil();
    context.emit({ event: 'bad-directive', line, error });
    context.notice('error', `bad directive on line ${line}: ${error}`);
  }

  #mistake(): Error {
    for (const directive of this.#held) {
      if (directive.kind === 'bad')
        this.#session.manager.engine.context.emit({
          event: 'bad-directive',
          line: directive.line,
          error: directive.error,
        });
    }
    return usageError(
      `stdin names no file that exists (${this.#first}). With no FILE, it carries directives; to work on the data in it, give - as the FILE`,
    );
  }
}

/** Settles what only the files around can. */
function unambiguous(directive: Directive): Directive {
  const trimmed = directive.kind === 'job' && directive.plain ? directive.path.trim() : undefined;
  if (
    trimmed !== undefined &&
    directive.kind === 'job' &&
    trimmed !== directive.path &&
    !existsSync(directive.path)
  )
    return { ...directive, path: trimmed };
  const typed = 'typed' in directive ? directive.typed : undefined;
  if (typed === undefined || !existsSync(typed)) return directive;
  return {
    kind: 'bad',
    error: `${typed} is both a worker count and the name of a file; say ./${typed} or {"workers":${Number(typed)}}`,
  };
}
