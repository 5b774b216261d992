import type { PipeCopies } from '../input/pipe-copies.js';
import type { EventBody, Notice } from '../model/events.js';
import type { Runner } from '../model/ports.js';
import type { Rejects } from '../output/rejects.js';
import type { SpoolStore } from '../output/spool.js';
import type { Guard } from '../posix/guard.js';
import type { Loop } from './loop.js';

/** What a manager lends to each of its jobs. */
export interface Context {
  readonly loop: Loop;
  readonly guard: Guard;
  readonly pipeCopies: PipeCopies;
  readonly store: SpoolStore;
  readonly rejects: Rejects | undefined;
  readonly unordered: boolean;
  /** Rejects where the cluster cannot be reached. */
  readonly runner: Promise<Runner>;
  readonly emit: (event: EventBody) => void;
  /** A notice with the same `once` as an earlier one is dropped. */
  readonly notice: (level: Notice['level'], text: string, once?: string) => void;
  readonly stderr: (lines: Buffer) => void;
}
