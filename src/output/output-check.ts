import type { Range } from '../model/range.js';
import type { SpoolView } from './spool.js';

/** Looks at a job's output on its way, and rejects where the job must fail. */
export interface OutputCheck {
  /** Called before the work's output is written. Its first `strippedBytes` will be left out. */
  checkWork(work: Range, output: SpoolView, strippedBytes: number): Promise<void>;
  /** Called in place of `checkWork` for a work whose output is not written, such as a bad record. */
  skipWork(): void;
  /** Called where the output will end before the input does. */
  expectNoMore(): void;
  /** Called after the last work. */
  checkEnd(): Promise<void>;
}
