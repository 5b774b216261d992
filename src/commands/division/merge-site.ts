import type { TableMerge } from '../pipeline.js';
import type { Splitting } from '../splitting.js';
import type { Stage } from '../stage.js';

/** How the stages that follow a pipeline's leading ones are shared between the works and a merge. */
export interface MergedStages {
  /** What each work runs after the leading stages, as shell text. It may be nothing. */
  readonly inWorks: readonly string[];
  /** Set where the first work runs something else in their place. */
  readonly inFirstWork?: readonly string[];
  /** What the merge's result goes through, as shell text, to become these stages' output. */
  readonly finisher?: string;
  /** What the works need of their input. */
  readonly splitting: Pick<Splitting, 'reads' | 'stopsAtNul'>;
  readonly merge: TableMerge;
  /** How many stages are then done. The others run serially. */
  readonly stageCount: number;
  readonly usesTally?: boolean;
  /** A work may end before it has read all its input. */
  readonly endsEarly?: boolean;
  /** Each work's last stage is the user's own, so the works' status stands for it. */
  readonly givesStatus?: boolean;
}

export interface MergeSite {
  /** The pipeline from the first stage that is not a leading one. */
  readonly stages: readonly Stage[];
  readonly leading: readonly Stage[];
  /** The script says itself where temporary files go. */
  readonly namesTmpdir: boolean;
  /** Gives the command that runs a sort, as shell text, on the files that are added to it. */
  readonly sortArgvOf: (text: string) => readonly string[];
}
