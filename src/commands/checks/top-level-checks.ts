import { parse, type CommandNode, type PipelineNode } from 'unbash';
import { CHECK_REPORTS_FD, RULES, type Rule } from '../../model/check-reports.js';
import { KiB } from '../../model/limits.js';
import { commandsOf, pipelinesOf, wordsOf } from '../shell/syntax.js';
import { applyEdits, inserting, type Edit } from '../shell/text-edits.js';
import { topLevelRules } from './top-level-rules.js';

/** Linux refuses a longer argument. */
const ARGUMENT_BYTES_MAX = 128 * KiB - 1;

/**
 * Defines the text of a check, which reports the last pipeline and ends with its status. It is on one line,
 * so that a script's line numbers stay as they were, and it is no function, which would set off a RETURN
 * trap.
 */
const PRELUDE =
  `__gangsaw_check='builtin echo "\${__gangsaw[2]}" "\${__gangsaw[@]:3}" >&${CHECK_REPORTS_FD}; ` +
  `((__gangsaw[1] == 0)) || (exit "\${__gangsaw[1]}")'; `;

/**
 * A `-c` script that reports how each of its top-level commands has ended, and otherwise does what it did.
 * Unset where its own status tells that. With `keepsLastStatus`, the script's last command is left to
 * --ok-exit.
 */
export function withTopLevelChecks(text: string, keepsLastStatus: boolean): string | undefined {
  const script = parse(text);
  const pipelines = script.commands.flatMap(pipelinesOf);
  const isLoneCommand = pipelines.length === 1 && pipelines[0]?.type === 'Command';
  if (script.errors?.length || isLoneCommand) return undefined;
  const rules = topLevelRules(script, text, keepsLastStatus);
  const edits = pipelines.flatMap((pipeline) => {
    const stages = commandsOf(pipeline).map((node) => ({ node, rule: rules.get(node) ?? 'answer' }));
    if (stages.every(({ rule }) => rule === 'answer')) return [];
    // After a `set -e`, a grep that matches nothing ends the script before a check behind it has run.
    const mayEndScript = pipeline !== pipelines[0] && stages.some(({ rule }) => rule === 'finalGrep');
    const needsOwnChecks = stages.length > 1 && (mayEndScript || text.includes('PIPESTATUS'));
    if (!needsOwnChecks) return checkAfter(pipeline, stages, mayEndScript);
    const inSubshells = text.includes('lastpipe') ? stages.slice(0, -1) : stages;
    return inSubshells.flatMap(checkAtExit);
  });
  const checked = PRELUDE + applyEdits(text, edits);
  return Buffer.byteLength(checked) <= ARGUMENT_BYTES_MAX ? checked : undefined;
}

interface Stage {
  readonly node: CommandNode;
  readonly rule: Rule;
}

/**
 * The check keeps `$?` and `$_`, and is the left side of `&&`, where neither `set -e` nor an ERR trap sees
 * it.
 */
function checkAfter(pipeline: PipelineNode, stages: readonly Stage[], mustGoOn: boolean): Edit[] {
  const letters = stages.map(({ rule }) => RULES[rule]).join('');
  const keep = `__gangsaw=("$_" "$?" ${letters} "\${PIPESTATUS[@]}")`;
  const check = `${keep}; eval "$__gangsaw_check" && : "$__gangsaw"`;
  // `!` and `time` stay outside the braces.
  const start = commandsOf(pipeline)[0]!.pos;
  return [inserting(start, '{ '), inserting(pipeline.end, `${mustGoOn ? ' && :' : ''}; ${check}; }`)];
}

/** For a stage that has a subshell to itself. */
function checkAtExit({ node, rule }: Stage): Edit[] {
  const trap = `trap 'builtin echo ${RULES[rule]} "$?" >&${CHECK_REPORTS_FD}' EXIT`;
  // In braces, `jobs` no longer sees its shell's.
  const isJobs = node.type === 'Command' && wordsOf(node)[0] === 'jobs';
  return rule === 'answer' || isJobs ? [] : [inserting(node.pos, `{ ${trap}; `), inserting(node.end, '; }')];
}
