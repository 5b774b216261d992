import { randomUUID } from 'node:crypto';
import { rmSync } from 'node:fs';
import type { Guard } from '../posix/guard.js';
import { LocalRunner } from '../workers/local-runner.js';
import type { Link } from './link.js';
import { Importer } from './shipping.js';
import { ReplySender } from './reply-sender.js';
import { StderrRelay } from './stderr-relay.js';
import type { AgentReply } from './wire.js';

/** One client, as an agent sees it. Each has its own workers and files, so that nothing carries over between clients. */
export class Guest {
  readonly runner: LocalRunner;
  readonly importer: Importer;
  readonly #directory: string;
  readonly #sender: ReplySender;
  readonly #stderr: StderrRelay;

  constructor(link: Link, id: string, guard: Guard, agent: { name: string; slots: number }) {
    this.#sender = new ReplySender(link, id, randomUUID());
    this.#stderr = new StderrRelay(this.#sender);
    this.#directory = guard.tempDirectory();
    this.importer = new Importer(link, id, this.#directory);
    const ignore = (): void => {};
    this.runner = new LocalRunner(guard, () => agent.slots, {
      spawned: ignore,
      died: ignore,
      stderr: (lines) => this.#stderr.add(lines),
      notice: (text) => this.tell({ kind: 'notice', text: `agent ${agent.name}: ${text}` }),
    });
  }

  get nextBatchNumber(): number {
    return this.#sender.nextBatchNumber;
  }

  /** Replies arrive in the order of the calls, behind the stderr that was written before them. */
  reply(reply: AgentReply): Promise<void> {
    this.#stderr.flush();
    return this.#sender.send(reply);
  }

  tell(reply: AgentReply): void {
    void this.reply(reply);
  }

  async close(how: 'finish' | 'ask' | 'force'): Promise<void> {
    this.#sender.close();
    await this.runner.close(how);
    rmSync(this.#directory, { recursive: true, force: true });
  }
}
