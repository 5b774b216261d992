import { rmSync } from 'node:fs';
import type { SourceResources } from '../../input/sources/stored-input.js';
import { LocalRunner } from '../../workers/local-runner.js';
import type { Link } from '../wire/link.js';
import type { AgentReply, Presence } from '../wire/wire.js';
import { OpenSources } from './open-sources.js';
import { ReplySender } from './reply-sender.js';
import { StderrRelay } from './stderr-relay.js';
import { WorkerUnpacker } from './worker-unpacker.js';

/**
 * What an agent keeps for one client.
 * Each has its own workers and files, so nothing carries over between clients.
 */
export class ClientSession {
  readonly runner: LocalRunner;
  readonly unpacker: WorkerUnpacker;
  readonly sources: OpenSources;
  readonly stderr: StderrRelay;
  readonly #agentName: string;
  readonly #noticed = new Set<string>();
  readonly #directory: string;
  readonly #sender: ReplySender;

  constructor(
    link: Link,
    client: string,
    resources: SourceResources,
    agent: Pick<Presence, 'name' | 'slots'>,
  ) {
    const { guard } = resources;
    this.sources = new OpenSources(resources);
    this.#agentName = agent.name;
    this.#directory = guard.tempDirectory();
    this.#sender = new ReplySender(link, client);
    this.stderr = new StderrRelay(this.#sender);
    this.unpacker = new WorkerUnpacker(link, client, this.#directory, (text) => this.notice(text));
    this.runner = new LocalRunner(guard, () => agent.slots, {
      // The client learns of workers only through the outcomes of its works.
      spawned: () => {},
      died: () => {},
      stderr: (lines) => this.stderr.add(lines),
      notice: (text) => this.notice(text),
    });
  }

  /** The number of the batch that a reply given now would go in. */
  get nextBatchNumber(): number {
    return this.#sender.nextBatchNumber;
  }

  /** Replies arrive in the order of the calls, behind any stderr written before them. This never rejects. */
  reply(reply: AgentReply): Promise<void> {
    this.stderr.flush();
    return this.#sender.send(reply);
  }

  /** Tells the client's user, once. */
  notice(text: string): void {
    if (this.#noticed.has(text)) return;
    this.#noticed.add(text);
    void this.reply({ kind: 'notice', text: `agent ${this.#agentName}: ${text}` });
  }

  async close(how: 'finish' | 'ask' | 'force'): Promise<void> {
    this.#sender.close();
    await this.runner.close(how);
    this.sources.close();
    this.unpacker.close();
    rmSync(this.#directory, { recursive: true, force: true });
  }
}
