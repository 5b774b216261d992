import { parse, type CommandNode, type ParsedScript, type PipelineNode } from 'unbash';
import type { Rule } from '../../model/check-reports.js';
import { stageOfNode } from '../shell/script.js';
import { commandsOf, pipelinesOf, wordsOf } from '../shell/syntax.js';

/** Shell builtins whose status is an answer and not a failure. */
const TESTS = new Set(['[', 'test', 'read', 'let', 'wait']);

/**
 * The rule for each stage of the top-level pipelines of a `-c` script, where any failure fails the attempt.
 * With `keepsLastStatus`, the script's last command is left to --ok-exit.
 */
export function topLevelRules(
  { commands: statements }: ParsedScript,
  text: string,
  keepsLastStatus: boolean,
): Map<CommandNode, Rule> {
  const rules = new Map<CommandNode, Rule>();
  for (const [index, statement] of statements.entries()) {
    const next = statements[index + 1];
    const following = next ? text.slice(next.pos, next.end) : '';
    if (statement.background || following.includes('PIPESTATUS')) continue;
    const pipelines = pipelinesOf(statement);
    for (const pipeline of pipelines) {
      const stages = commandsOf(pipeline);
      const isTested = pipeline !== pipelines.at(-1) || following.includes('$?') || isNegated(pipeline);
      const lastIsAnswer =
        isTested || (!next && keepsLastStatus) || (stages.length === 1 && stages.every(isAnswer));
      for (const stage of stages) {
        const mayFail = stage === stages.at(-1) && lastIsAnswer;
        const isGrep = stageOfNode(stage, text).traits.answersWithExitOne;
        if (isGrep && !mayFail) rules.set(stage, next ? 'grep' : 'finalGrep');
        else if (isGrep && !next && !keepsLastStatus) rules.set(stage, 'testedFinalGrep');
        else if (!mayFail) rules.set(stage, 'anyFailure');
      }
    }
  }
  return rules;
}

/** Whether a grep may give the script its status, so that exit 1 may mean "no result". */
export function endsInGrep(text: string): boolean {
  const pipelines = parse(text).commands.slice(-1).flatMap(pipelinesOf);
  const usesPipefail = `${text} ${process.env.SHELLOPTS}`.includes('pipefail');
  const stages = pipelines.flatMap((pipeline) => commandsOf(pipeline).slice(usesPipefail ? 0 : -1));
  return stages.some((stage) => stageOfNode(stage, text).traits.answersWithExitOne);
}

function isNegated(pipeline: PipelineNode): boolean {
  return pipeline.type === 'Pipeline' && pipeline.prefixes.some((prefix) => prefix.type === 'Negation');
}

function isAnswer(command: CommandNode): boolean {
  if (command.type !== 'Command') return command.type !== 'Subshell';
  const [program] = wordsOf(command);
  return program === undefined || TESTS.has(program);
}
