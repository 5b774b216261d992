// GNU grep prints nothing more once it has met a NUL byte. This says where in a command that can happen.
import { splittingOf, type Stage } from './stage.js';

export type NulHandling =
  /** grep is the only command, and it prints whole lines of the input. */
  | 'printsLines'
  /** grep gets the input's bytes as they are. */
  | 'readsInput'
  /** As `readsInput`, for a grep of unknown origin, which may go on after a NUL. */
  | 'mayStop'
  /** grep gets another command's output. */
  | 'laterStage';

/** Unset where none of the stages is such a grep. */
export function nulHandlingOf(stages: readonly Stage[]): NulHandling | undefined {
  const grep = stages.find((stage) => stage.mayStopAtNul ?? splittingOf(stage)?.stopsAtNul);
  if (!grep) return undefined;
  const earlierStages = stages.slice(0, stages.indexOf(grep));
  if (!earlierStages.every((stage) => splittingOf(stage)?.copiesInput)) return 'laterStage';
  return grep.mayStopAtNul ? 'mayStop' : 'readsInput';
}

/** For a command that no shell runs, so that all of its output is its own. */
export function loneNulHandlingOf(stage: Stage): NulHandling | undefined {
  return splittingOf(stage)?.stopsAtNul === 'printingLines' ? 'printsLines' : nulHandlingOf([stage]);
}
