import { parse, type CommandNode, type PipelineNode } from 'unbash';
import { STATUS } from '../model/errors.js';
import { stageOfNode } from './script.js';
import { commandsOf, pipelinesOf, wordsOf } from './syntax.js';

/** How a stage's status is judged: `s`trictly, as a `g`rep's, as one that the script `t`ests, or as its `l`ast word. */
type Rule = 's' | 'g' | 't' | 'l';

/** Commands whose status is an answer and not a failure. */
const TESTS = new Set(['[', 'test', 'read', 'let', 'wait']);

/**
 * Rewrites a bash script so that a failed stage of any top-level pipeline ends it. `pipefail` would not do:
 * it lets a later grep's exit 1 hide a first stage that was killed. Line numbers stay as they were.
 */
export function checkedScript(
  script: string,
  givenOkExit: readonly number[] | undefined,
): { script: string; okExit: readonly number[] } {
  const { commands: statements, errors } = parse(script);
  if (errors?.length) return { script: `set -o pipefail; ${script}`, okExit: givenOkExit ?? [] };
  const finalStages = statements.slice(-1).flatMap(pipelinesOf).flatMap(commandsOf);
  const okExit = givenOkExit ?? (finalStages.some((command) => stageOfNode(command).isGrep) ? [1] : []);
  // bash replaces itself with a lone command, whose status or signal then reaches us as it is.
  if (statements.length === 1 && statements[0]!.command.type === 'Command') return { script, okExit };

  let checked = script;
  for (const [index, statement] of [...statements.entries()].reverse()) {
    const next = statements[index + 1];
    const following = next ? script.slice(next.pos, next.end) : '';
    if (statement.background || following.includes('PIPESTATUS')) continue;
    for (const [place, pipeline] of [...pipelinesOf(statement).entries()].reverse()) {
      const tested =
        place < pipelinesOf(statement).length - 1 || following.includes('$?') || isNegated(pipeline);
      const rules = rulesOf(pipeline, tested, !next && givenOkExit !== undefined);
      checked =
        checked.slice(0, pipeline.pos) +
        withCheck(script.slice(pipeline.pos, pipeline.end), pipeline, rules) +
        checked.slice(pipeline.end);
    }
  }
  return { script: prelude(okExit, givenOkExit === undefined) + checked, okExit };
}

function isNegated(pipeline: PipelineNode): boolean {
  return pipeline.type === 'Pipeline' && pipeline.prefixes.some((prefix) => prefix.type === 'Negation');
}

function rulesOf(pipeline: PipelineNode, tested: boolean, lastWord: boolean): string {
  const commands = commandsOf(pipeline);
  return commands
    .map((command, index): Rule => {
      const isLast = index === commands.length - 1;
      if (isLast && lastWord && !tested) return 'l';
      if (stageOfNode(command).isGrep && !(isLast && tested)) return 'g';
      return isLast && (tested || (commands.length === 1 && isAnswer(command))) ? 't' : 's';
    })
    .join('');
}

function isAnswer(command: CommandNode): boolean {
  return command.type === 'Command'
    ? !command.name || TESTS.has(wordsOf(command)[0]!)
    : command.type !== 'Subshell';
}

function withCheck(text: string, pipeline: PipelineNode, rules: string): string {
  const commands = commandsOf(pipeline);
  // After a lone compound command, PIPESTATUS tells of some pipeline inside it.
  const statuses = commands.length > 1 || isNegated(pipeline) ? '"${PIPESTATUS[@]}"' : '$?';
  const check = `__gangsaw ${rules} $? ${statuses}`;
  // Under `set -e` only a condition lives to be checked, but a condition also turns `set -e` off inside itself.
  return commands.every((command) => command.type === 'Command')
    ? `if ${text}; then ${check}; else ${check}; fi`
    : `{ ${text}; ${check}; }`;
}

function prelude(okExit: readonly number[], implied: boolean): string {
  const disguised = `echo "gangsaw: a command in the script failed with status $code" >&2; exit ${STATUS.gangsaw}`;
  const fail =
    okExit.length > 0 ? `case $code in ${okExit.join('|')}) ${disguised} ;; esac; exit $code` : 'exit $code';
  const check =
    '__gangsaw() { local rules=$1 status=$2 code; shift 2; for code; do case ${rules:0:1}$code in ?0|?141) ;; g1|l*) __gangsaw_ok=1 ;; ' +
    `t?|t??|t1[01]?|t12[0-5]) ;; *) ${fail} ;; esac; rules=\${rules:1}; done; return $status; }; `;
  // The script's own `exit 1` must not pass for a grep that found nothing.
  return implied && okExit.length > 0
    ? `${check}trap 'code=$?; [ $code != 1 -o -n "\${__gangsaw_ok-}" ] || { ${disguised}; }' EXIT; `
    : check;
}
