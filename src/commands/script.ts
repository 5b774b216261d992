import {
  forEachChild,
  parse,
  type CommandNode,
  type PipelineNode,
  type Redirection,
  type SyntaxNode,
} from 'unbash';
import { knowPipeline, type Knowledge } from './knowledge.js';
import { shellScriptOf } from './shell-call.js';
import { stageOf, stdinArgumentsOf, type Stage } from './stage.js';
import { KNOWN } from './table.js';
import { commandsOf, expands, isFixed, pipelinesOf, wordNodesOf, wordsOf } from './syntax.js';
import { applyEdits, replacing } from './text-edits.js';

const UNKNOWN: Stage = { name: 'a command', linewise: false, isGrep: false };
/** A pipeline that starts with one of these has nothing to do with the work's input. */
const SOURCES = new Set(
  'echo printf date ls seq find ps pgrep pwd hostname id uname yes mktemp expr basename dirname'.split(' '),
);
/** Inside these, a command runs for one record at a time, or never. */
const NOT_ENTERED = new Set(['While', 'For', 'ArithmeticFor', 'Select']);

/** `shell` is the command that runs a script when one is added to it. */
export function knowScript(script: string, shell: readonly string[]): Knowledge {
  const { commands: statements } = parse(script);
  const lastStatement = statements.at(-1);
  const last = lastStatement && pipelinesOf(lastStatement).at(-1);
  if (!last) return knowPipeline([UNKNOWN], undefined);
  const setUp = statements.slice(0, -1).map((statement) => script.slice(statement.pos, statement.end));
  // Settings that come first also hold for the merge. Anything else would print, or happen, once for each work.
  const alone =
    pipelinesOf(lastStatement).length === 1 &&
    setUp.every((text) => /^(set( +[-+]?\w+)+|(export +)?\w+=[\w.-]*);?$/.test(text));
  const knowledge = knowPipeline(
    statements.length > 1 && generates(last) ? [UNKNOWN] : stagesOf(last),
    alone ? standAlone(script, last, shell, setUp) : undefined,
  );
  const wholes = statements.flatMap((statement) => wholeReasons(statement, false, last));
  const pipefail = [...shell, ...setUp].some((text) => text.includes('pipefail'));
  const okExit = pipefail && stagesOf(last).some(({ isGrep }) => isGrep) ? [1] : knowledge.okExit;
  return { ...knowledge, okExit, whole: knowledge.whole ?? wholes[0], linewise: alone && knowledge.linewise };
}

export function stageOfNode(node: CommandNode): Stage {
  if (node.type !== 'Command') return UNKNOWN;
  const words = wordsOf(node);
  const inner = shellScriptOf(words);
  if (inner !== undefined) {
    const { whole, merge } = knowScript(inner, []);
    return { ...UNKNOWN, whole: whole ?? (merge && 'a sum or a sort in an inner shell') };
  }
  const stage = stageOf(words);
  // A program that lies in a variable could be any program.
  const hidden =
    stage.form !== undefined &&
    KNOWN.get(stage.name)?.seesHeader === true &&
    words.some((word) =>
      (stage.name === 'sed' ? /^\$\{?\w+\}?\0$/ : /^\$\{?\w+\}?\0$|^[^{ ]*[{ ].*\0/s).test(word),
    );
  return hidden ? { ...stage, form: undefined, whole: `${stage.name} with a variable` } : stage;
}

function stagesOf(pipeline: PipelineNode): Stage[] {
  return commandsOf(pipeline).map(stageOfNode);
}

function generates(pipeline: PipelineNode): boolean {
  const [first] = commandsOf(pipeline);
  return (
    first?.type === 'Command' &&
    (SOURCES.has(stageOfNode(first).name) ||
      wordsOf(first).some((word) => /^\/dev\/(zero|u?random)$/.test(word)))
  );
}

function asksInput(pipeline: PipelineNode): boolean {
  const { isGrep, form } = stagesOf(pipeline).at(-1) ?? UNKNOWN;
  return isGrep && form !== undefined && !generates(pipeline);
}

/** Why any pipeline under `node` needs the whole input. `last` has been looked at already, but for its insides. */
function wholeReasons(node: SyntaxNode, substituted: boolean, last: PipelineNode): string[] {
  if (NOT_ENTERED.has(node.type)) return [];
  const reasons: string[] = [];
  const enter = (parent: SyntaxNode): void =>
    forEachChild(parent, (child) => {
      reasons.push(
        ...wholeReasons(
          child,
          substituted || child.type === 'CommandExpansion' || child.type === 'ProcessSubstitution',
          last,
        ),
      );
    });
  if (
    node.type === 'AndOr' &&
    node.commands.slice(0, -1).some(asksInput) &&
    !/^(true|:)$/.test(stagesOf(node.commands.at(-1)!)[0]!.name)
  )
    reasons.push('a test of whether grep found anything');
  if (node.type === 'Redirected') reasons.push(...overwrites(node.redirects));
  if (node.type !== 'Pipeline' && node.type !== 'Command') {
    enter(node);
    return reasons;
  }
  const commands = commandsOf(node);
  const stages = stagesOf(node);
  const [first] = commands;
  if (!first) return [];
  const fedElsewhere =
    first.type === 'Command' && first.redirects.some((redirect) => redirect.operator.startsWith('<'));
  const readsInput = !generates(node) && !(substituted && (fedElsewhere || stages[0]!.namesFiles));
  const whole = readsInput && node !== last ? knowPipeline(stages, undefined).whole : undefined;
  if (whole !== undefined) reasons.push(whole);
  commands.forEach((command, index) => {
    if (command.type !== 'Command')
      return void reasons.push(...(readsInput ? wholeReasons(command, substituted, last) : []));
    if (readsInput && (stages[index]!.form || index > 0 || node === last))
      reasons.push(...overwrites(command.redirects));
    enter(command);
  });
  return reasons;
}

/** Every work would empty the same file. */
function overwrites(redirects: readonly Redirection[]): string[] {
  return redirects.flatMap((redirect) => {
    if (redirect.type !== 'Redirect' || !['>', '>|', '&>'].includes(redirect.operator) || !redirect.target)
      return [];
    const toStdout =
      redirect.descriptor === undefined ||
      (redirect.descriptor.type === 'FileDescriptor' && redirect.descriptor.value === 1);
    return toStdout && !expands(redirect.target) && !redirect.target.value.startsWith('/dev/')
      ? [`output to ${redirect.target.value}`]
      : [];
  });
}

/** A command that runs the pipeline's last stage by itself, with further arguments. */
function standAlone(
  script: string,
  pipeline: PipelineNode,
  shell: readonly string[],
  setUp: readonly string[],
): string[] | undefined {
  const command = commandsOf(pipeline).at(-1);
  if (
    command?.type !== 'Command' ||
    command.redirects.some((redirect) => !/^2>(?!&)/.test(script.slice(redirect.pos)))
  )
    return undefined;
  // Its own "$1" would be lost among the added arguments.
  if (
    /\$\{?[\d@*]/.test(
      wordsOf(command)
        .filter((word) => !isFixed(word))
        .join(),
    )
  )
    return undefined;
  const words = wordNodesOf(command);
  const removals = stdinArgumentsOf(wordsOf(command)).map((index) => replacing(words[index]!, ''));
  const text = applyEdits(script.slice(0, command.end), removals).slice(command.pos);
  return [...shell, [...setUp, `${text} "$@"`].join('\n'), 'sh'];
}
