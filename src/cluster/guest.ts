import { rmSync } from 'node:fs';
import { MiB } from '../model/limits.js';
import { steadyMs } from '../model/time.js';
import type { Guard } from '../posix/guard.js';
import { LocalRunner } from '../workers/local-runner.js';
import type { Link } from './link.js';
import { Importer } from './shipping.js';
import type { Reply } from './wire.js';

/** A flood past this much a second is dropped, so that it cannot fill Redis. */
const STDERR_BYTES_MAX = 10 * MiB;
const STDERR_EVERY_MS = 100;

/** One client, as an agent sees it. Each has its own workers and files, so that nothing carries over between clients. */
export class Guest {
  readonly runner: LocalRunner;
  readonly importer: Importer;
  readonly #link: Link;
  readonly #id: string;
  readonly #directory: string;
  #stderr: Buffer[] = [];
  #second = { fromMs: 0, bytes: 0 };
  #dropped = false;
  #timer: NodeJS.Timeout | undefined;
  #gone = false;

  constructor(link: Link, id: string, guard: Guard, agent: { name: string; slots: number }) {
    this.#link = link;
    this.#id = id;
    this.#directory = guard.tempDirectory();
    this.importer = new Importer(link, id, this.#directory);
    const ignore = (): void => {};
    this.runner = new LocalRunner(guard, () => agent.slots, {
      spawned: ignore,
      died: ignore,
      stderr: (lines) => this.#hold(lines),
      notice: (text) => this.tell({ kind: 'notice', text: `agent ${agent.name}: ${text}` }),
    });
  }

  /** Replies arrive in the order of the calls. */
  async reply(reply: Reply): Promise<void> {
    if (reply.kind !== 'stderr') this.#flush();
    if (!this.#gone) await this.#link.send(this.#id, reply);
  }

  /** For a reply whose loss the client can bear. */
  tell(reply: Reply): void {
    this.reply(reply).catch(() => {});
  }

  async close(how: 'finish' | 'ask' | 'force'): Promise<void> {
    this.#gone = true;
    await this.runner.close(how);
    rmSync(this.#directory, { recursive: true, force: true });
  }

  #hold(lines: Buffer): void {
    if (steadyMs() - this.#second.fromMs > 1000) this.#second = { fromMs: steadyMs(), bytes: 0 };
    if ((this.#second.bytes += lines.length) <= STDERR_BYTES_MAX) this.#stderr.push(lines);
    else this.#dropped = true;
    this.#timer ??= setTimeout(() => this.#flush(), STDERR_EVERY_MS).unref();
  }

  #flush(): void {
    const [lines, dropped] = [Buffer.concat(this.#stderr), this.#dropped];
    clearTimeout(this.#timer);
    [this.#stderr, this.#dropped, this.#timer] = [[], false, undefined];
    if (lines.length > 0) this.tell({ kind: 'stderr', lines: lines.toString('base64') });
    if (dropped)
      this.tell({
        kind: 'notice',
        text: 'workers on an agent wrote over 10 MiB a second to stderr, and some of it was dropped',
      });
  }
}
