import type { Input } from '../input/input.js';
import type { StreamSource } from '../input/stream-source.js';
import type { JobId } from '../model/events.js';
import type { Source } from '../model/source.js';
import type { StreamingReport } from '../model/worker.js';
import type { Destination } from '../output/destination.js';
import type { ReadableOutput } from '../output/readable-output.js';
import type { JobShape } from '../plan/facts.js';
import type { JobOptions } from './options.js';
import type { CommandSpec } from './command-spec.js';

/** A job as the engine takes it. `Manager.submit` makes one of a path; map/reduce and flows make their own. */
export interface Task {
  readonly path: string;
  readonly id?: JobId;
  readonly options: JobOptions;
  readonly recipe: () => Promise<CommandSpec>;
  /**
   * An input that is no file. `version` tells it from others of the same name.
   * It is one indivisible work, unless it is made of this many lines.
   */
  readonly made?: { source: () => Source; version: string | undefined; lines?: number };
  /** Default: `output`, else the manager's, else the job's own stream. */
  readonly destination?: Destination;
  /** A file for this job alone. */
  readonly output?: string;
  /** For `output`. Default: as the manager was told. */
  readonly resume?: boolean;
  /** Leave no partial run behind after a failure. */
  readonly disposable?: boolean;
  /** It writes its summary as its output. */
  readonly summarised?: boolean;
  /** It takes no place in its destination's order, and writes when it is done. */
  readonly outOfTurn?: boolean;
  readonly onMessage?: (message: string) => void;
  /** Hears the counters of each committed attempt, and of the run on the header alone. */
  readonly onReport?: (report: StreamingReport, read: 'records' | 'headerAgain' | 'headerAlone') => void;
  /** Gives the bytes that the workers are to read in place of the input's own. The result closes `source`. */
  readonly adaptSource?: <Given extends Source>(source: Given) => Promise<Given | StreamSource>;
  /** What else its output depends on, once its input has been seen. */
  readonly termsOf?: (input: Input, shape: Pick<JobShape, 'divisible'>) => Readonly<Record<string, string>>;
}

/** Where one job's output goes. */
export interface Outlet {
  readonly destination: Destination;
  /** The destination is this job's alone, and is closed with it. */
  readonly own: boolean;
  readonly readable?: ReadableOutput;
}
