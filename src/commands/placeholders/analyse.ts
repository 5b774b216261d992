import type { InstalledPrograms } from '../../model/programs.js';
import { analyseCommand } from '../analyse.js';
import type { CommandAnalysis } from '../pipeline.js';
import { shellScriptOf } from '../shell/shell-call.js';
import { compoundStage } from '../stage.js';
import type { CommandWithFiles } from './replace.js';

/** A script with placeholders runs whole in each work, since no part of it could find the files elsewhere. */
export async function analyseWithFiles(
  { argv, judgedArgv }: CommandWithFiles,
  programs: InstalledPrograms,
): Promise<CommandAnalysis> {
  const analysis = await analyseCommand(judgedArgv, programs);
  const script = shellScriptOf(argv);
  // wc prints the name of a file, which is another for each work.
  if (script === undefined)
    return analysis.stages[0]?.name === 'wc' ? analyseCommand(argv, programs) : analysis;
  const needsMerge = analysis.merge.kind !== 'concat';
  const veto = analysis.veto ?? (needsMerge ? ({ kind: 'mergeWithPlaceholders' } as const) : undefined);
  return {
    ...analysis,
    stages: [compoundStage(script)],
    pipeline: undefined,
    merge: { kind: 'concat' },
    veto,
  };
}
