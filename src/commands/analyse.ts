import type { InstalledPrograms } from '../model/programs.js';
import { loneNulHandlingOf } from './grep-nul.js';
import { analysePipeline, type CommandAnalysis } from './pipeline.js';
import { originsOf, weakestOf, type Origin } from './programs/origin.js';
import { shellScriptOf } from './shell/shell-call.js';
import { callOf, operandIndexesOf, stageOf, withOrigin } from './stage.js';

const BASH = ['bash', '-c'];

/**
 * Reads a command once, for all the jobs that run it. The shell parser is loaded only for a script.
 * Without `programs`, each name is taken to stand for the program that the table means by it.
 */
export async function analyseCommand(
  argv: readonly string[],
  programs?: InstalledPrograms,
): Promise<CommandAnalysis> {
  const script = shellScriptOf(argv);
  if (script === undefined) return analyseLoneCommand(argv, programs);
  const { analyseScript } = await import('./shell/script.js');
  const shell = argv.slice(0, argv.indexOf(script));
  return analyseScript(script, shell, programs);
}

function analyseLoneCommand(
  argv: readonly string[],
  programs: InstalledPrograms | undefined,
): CommandAnalysis {
  const origin = programs ? originOfLoneCommand(argv, programs) : 'reference';
  const stage = withOrigin({ ...stageOf(argv), call: callOf(argv) }, origin);
  const operandIndexes = new Set(operandIndexesOf(argv));
  const withoutOperands = argv.filter((_, index) => !operandIndexes.has(index));
  const pipeline = { shell: BASH, preamble: '', stages: [stage], usesPipefail: false };
  return { ...analysePipeline([stage], withoutOperands), pipeline, nulHandling: loneNulHandlingOf(stage) };
}

/** The command is run by itself where it is whole, and by bash where it is divided. */
function originOfLoneCommand(words: readonly string[], programs: InstalledPrograms): Origin {
  const command = { words, assignments: '' };
  const shells = [['sh', '-c'], BASH];
  return weakestOf(shells.flatMap((shell) => originsOf([command], { shell, preamble: '' }, programs)));
}
