import { stamp, type EventBody, type GangsawEvent, type Notice } from '../../model/events.js';
import { printable } from '../../model/text.js';

/** Hears what an engine has to tell. */
export interface EngineListener {
  event(event: GangsawEvent): void;
  notice(notice: Notice): void;
  stderr(lines: Buffer): void;
}

/** A line that every worker would print: a shell's for a missing command, or a shipped worker's complaint. */
const COMMON_COMPLAINT = /^(\S*sh: [^\n]*not found|gangsaw: [^\n]*)\n$/;
const COMMON_COMPLAINT_BYTES_MAX = 1024;
/** Past so many, what is new may be told twice. */
const TOLD_MAX = 10_000;

/** Passes events, notices and workers' stderr on to the listener, less what it has been told already. */
export class Announcer {
  readonly #listener: EngineListener;
  readonly #told = new Set<string>();

  constructor(listener: EngineListener) {
    this.#listener = listener;
  }

  readonly emit = (body: EventBody): void => this.#listener.event(stamp(body));

  /** A notice with the same `once` as an earlier one is dropped. Its text may hold a file's name. */
  readonly notice = (level: Notice['level'], text: string, once?: string): void => {
    if (once === undefined || this.#isNew(once)) this.#listener.notice({ level, text: printable(text) });
  };

  readonly stderr = (lines: Buffer): void => {
    const text = lines.length < COMMON_COMPLAINT_BYTES_MAX ? lines.toString('latin1') : '';
    if (!COMMON_COMPLAINT.test(text) || this.#isNew(text)) this.#listener.stderr(lines);
  };

  #isNew(key: string): boolean {
    const isNew = !this.#told.has(key);
    if (this.#told.size < TOLD_MAX) this.#told.add(key);
    return isNew;
  }
}
