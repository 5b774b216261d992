import { spawn } from 'node:child_process';
import { closeSync, fstatSync } from 'node:fs';
import type { ClusterOptions } from '../../model/cluster-options.js';
import { withoutPasswords } from '../../model/text.js';
import { readAt } from '../../posix/descriptor.js';
import type { Guard } from '../../posix/processes/guard.js';

const STDERR_TAIL_BYTES = 300;

/**
 * One run of the `--launch` command. It may be the agent itself, which outlives this process. So it is not
 * run as a worker, and its stderr goes to a file and not to a pipe of ours.
 */
export class LaunchCommand {
  readonly #secret: string;
  readonly #stderrFd: number;
  #isClosed = false;

  /** `number` counts the launches from 1. `onFailed` is told, in words, of any end but exit 0. */
  constructor(options: ClusterOptions, number: number, guard: Guard, onFailed: (how: string) => void) {
    const { launch = '', cluster, secret = process.env.GANGSAW_SECRET ?? '' } = options;
    this.#secret = secret;
    this.#stderrFd = guard.tempFile();
    const child = spawn('bash', ['-c', launch], {
      detached: true,
      stdio: ['ignore', 'ignore', this.#stderrFd],
      env: {
        ...process.env,
        GANGSAW_SECRET: secret,
        GANGSAW_CLUSTER: cluster,
        GANGSAW_LAUNCH: String(number),
      },
    });
    // A failure to start is followed by 'close'.
    child.on('error', () => {});
    child.on('close', (status, signal) => {
      if (status === 0 || this.#isClosed) return;
      const how = signal ? `was killed by ${signal}` : `exited with status ${status}`;
      onFailed(this.withLastStderrLine(`--launch ${how}`));
    });
    child.unref();
  }

  /**
   * Adds the last line of the command's stderr to a message.
   * What it left in the background may write there too.
   */
  withLastStderrLine(message: string): string {
    if (this.#isClosed) return message;
    const tail = Buffer.alloc(STDERR_TAIL_BYTES);
    const position = Math.max(0, fstatSync(this.#stderrFd).size - tail.length);
    const length = readAt(this.#stderrFd, tail, position);
    const lines = tail.toString('utf8', 0, length).trim().split('\n');
    const lastLine = lines.at(-1);
    if (!lastLine) return message;
    return `${message}: ${withoutPasswords(lastLine).replaceAll(this.#secret, '***')}`;
  }

  /** Stops watching the command, and leaves it running. */
  close(): void {
    this.#isClosed = true;
    closeSync(this.#stderrFd);
  }
}
