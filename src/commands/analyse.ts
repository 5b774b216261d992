import { analysePipeline, type CommandAnalysis } from './pipeline.js';
import { shellScriptOf } from './shell-call.js';
import { callOf, operandIndexesOf, splittingOf, stageOf } from './stage.js';

/** Reads a command once, for all the jobs that run it. The shell parser is loaded only for a script. */
export async function analyseCommand(argv: readonly string[]): Promise<CommandAnalysis> {
  const script = shellScriptOf(argv);
  if (script === undefined) return analyseLoneCommand(argv);
  const { analyseScript } = await import('./script.js');
  const shell = argv.slice(0, argv.indexOf(script));
  return analyseScript(script, shell);
}

function analyseLoneCommand(argv: readonly string[]): CommandAnalysis {
  const stage = { ...stageOf(argv), call: callOf(argv) };
  const operandIndexes = new Set(operandIndexesOf(argv));
  const withoutOperands = argv.filter((_, index) => !operandIndexes.has(index));
  const pipeline = { shell: ['bash', '-c'], preamble: '', stages: [stage], usesPipefail: false };
  const analysis = { ...analysePipeline([stage], withoutOperands), pipeline };
  const printsInputLines = splittingOf(stage)?.stopsAtNul === 'printingLines';
  return printsInputLines ? { ...analysis, nulHandling: 'printsLines' } : analysis;
}
