import {
  forEachChild,
  parse,
  type AndOr,
  type Command,
  type CommandNode,
  type Pipeline,
  type PipelineNode,
  type Redirection,
  type SyntaxNode,
} from 'unbash';
import type { InstalledPrograms } from '../../model/programs.js';
import { analysePipeline, type CommandAnalysis } from '../pipeline.js';
import { originsOf, type Origin, type SimpleCommand } from '../programs/origin.js';
import { wrappersOf } from '../programs/wrappers.js';
import {
  callOf,
  compoundStage,
  operandIndexesOf,
  scriptStageOf,
  splittingOf,
  unvouched,
  withOrigin,
  withVeto,
  type Stage,
} from '../stage.js';
import { isAboutFiles, type Veto } from '../wording/reasons.js';
import { preambleOf } from './preamble.js';
import { shellScriptOf } from './shell-call.js';
import {
  commandsOf,
  descendantsOf,
  expands,
  isFixed,
  isSubstitution,
  pipelinesOf,
  textOf,
  wordNodesOf,
  wordsOf,
} from './syntax.js';
import { applyEdits, replacing } from './text-edits.js';

/** A command in a loop is taken to run for one record at a time, so loops are not searched for vetoes. */
const LOOPS = new Set(['While', 'For', 'ArithmeticFor', 'Select']);
const HERE_DOCUMENT = /(?<!<)<<(?!<)/;
const UNQUOTED_PATTERN = /^~|^[^'"]*[*?]/;
const ENDLESS_DEVICE = /^\/dev\/(zero|u?random)$/;
const POSITIONAL_PARAMETER = /\$\{?[\d@*]/;
const STDERR_TO_FILE = /^2>(?!&)/;
/** What could give a name another meaning, in a script that cannot be run again to find out. */
const REDEFINES_NAMES = /\b(PATH|function|alias|eval|hash|source)\b|\( *\)|(^|[\s;&])\. /;
const SILENCED_STDERR = /^2> *\/dev\/null$/;

/**
 * The script's last pipeline decides how it is split. The rest of the script can only veto.
 * `shell` is the command that runs a script when one is added to it, such as `bash -c`.
 */
export function analyseScript(
  script: string,
  shell: readonly string[],
  programs?: InstalledPrograms,
): CommandAnalysis {
  const { commands: statements, errors } = parse(script);
  const main = statements.slice(-1).flatMap(pipelinesOf).at(-1);
  if (!main) return analysePipeline([compoundStage(script)]);

  // Settings can be repeated for the merge. Any other statement would print, or act, once for each work.
  const preamble = preambleOf(statements, script);
  const isOnlyPipeline = preamble !== undefined;
  const mergeScript = isOnlyPipeline ? lastStageScriptOf(main, script) : undefined;
  const lastStageArgv = mergeScript === undefined ? undefined : [...shell, `${preamble}${mergeScript}`, 'sh'];

  const origins = programs && originsIn(main, script, { shell, preamble }, programs);
  const asInstalled = (stage: Stage, index: number): Stage =>
    withOrigin(stage, origins?.[index] ?? 'reference');
  const stages = stagesOf(main, script).map(asInstalled);
  const isInputReadEarlier = statements.length > 1 && ignoresInput(main, script);
  const analysis = analysePipeline(
    isInputReadEarlier ? [compoundStage(textOf(main, script))] : stages,
    lastStageArgv,
  );
  const search = { script, main, isInSubstitution: false };
  const usesPipefail = [...shell, script.slice(0, main.pos)].some((text) => text.includes('pipefail'));
  const anyStageAnswers = stages.some((stage) => stage.traits.answersWithExitOne);
  // The parts of a divided pipeline are told things in variables.
  const losesVariables = wrappersOf(shell).some(({ clearsEnvironment }) => clearsEnvironment);
  const separable =
    isOnlyPipeline && !errors?.length && !losesVariables
      ? separableStagesOf(main, script)?.map(asInstalled)
      : undefined;
  const vetoes = statements.flatMap((statement) => vetoesIn(statement, search));
  return {
    ...analysis,
    pipeline: separable && { shell, preamble: preamble ?? '', stages: separable, usesPipefail },
    stages: isOnlyPipeline ? analysis.stages : [compoundStage(script)],
    veto: analysis.veto ?? vetoes.find((veto) => !isAboutFiles(veto)),
    fileVeto: analysis.fileVeto ?? vetoes.find(isAboutFiles),
    okExit: usesPipefail && anyStageAnswers ? [1] : analysis.okExit,
    treatsHeaderAsData: isOnlyPipeline && analysis.treatsHeaderAsData,
  };
}

/** Whose program each of `main`'s stages runs. `preamble` is unset where more than settings come first. */
function originsIn(
  main: PipelineNode,
  script: string,
  { shell, preamble }: { shell: readonly string[]; preamble: string | undefined },
  programs: InstalledPrograms,
): Origin[] {
  const commands = commandsOf(main).map(simpleCommandOf);
  if (preamble === undefined && REDEFINES_NAMES.test(script.slice(0, main.pos)))
    return commands.map(() => 'unknown');
  return originsOf(commands, { shell, preamble: preamble ?? '' }, programs);
}

function simpleCommandOf(node: CommandNode): SimpleCommand {
  if (node.type !== 'Command') return { words: [], assignments: '' };
  const assignments = node.prefix.flatMap((part) => (part.type === 'Assignment' ? [part.text] : []));
  return { words: wordsOf(node), assignments: assignments.join(' ') };
}

/** A pipeline's stages, each with any veto that lies inside it. Unset where they cannot be run apart. */
function separableStagesOf(pipeline: PipelineNode, script: string): Stage[] | undefined {
  const pipesStderr = pipeline.type === 'Pipeline' && pipeline.operators.includes('|&');
  // A here-document's text lies outside its stage's.
  if (pipesStderr || HERE_DOCUMENT.test(script)) return undefined;
  return commandsOf(pipeline).map((command) => {
    const stage = stageOfNode(command, script);
    const vetoes = vetoesIn(command, { script, main: command, isInSubstitution: false });
    if (vetoes.length > 0) return vetoes.reduce(withVeto, stage);
    if (command.type !== 'Command' || !command.name || command.redirects.length > 0) return stage;
    const words = wordsOf(command);
    const hasShellPattern = wordNodesOf(command).some((word) => UNQUOTED_PATTERN.test(word.text));
    if (!words.every(isFixed) || hasShellPattern || hasUnseenEffects(command, script)) return stage;
    return { ...stage, call: callOf(words, script.slice(command.pos, command.name.pos)) };
  });
}

/** The stage that one command of `script` is. */
export function stageOfNode(node: CommandNode, script: string): Stage {
  const text = textOf(node, script);
  if (node.type !== 'Command') return compoundStage(text);
  const words = wordsOf(node);
  const innerScript = shellScriptOf(words);
  if (innerScript === undefined) {
    const stage = scriptStageOf(words, text);
    return hasUnseenEffects(node, script) ? unvouched(stage) : stage;
  }
  const { veto, fileVeto, merge } = analyseScript(innerScript, []);
  if (veto) return compoundStage(text, { kind: 'vetoed', veto });
  if (merge.kind === 'concat') return { ...compoundStage(text), fileVeto };
  return compoundStage(text, { kind: 'vetoed', veto: { kind: 'mergeInInnerShell' } });
}

/** Whether a command has a redirection, or runs another command in one of its words. */
function hasUnseenEffects(command: Command, script: string): boolean {
  const redirects = command.redirects.some((redirect) => !SILENCED_STDERR.test(textOf(redirect, script)));
  return redirects || descendantsOf(command).some(isSubstitution);
}

function stagesOf(pipeline: PipelineNode, script: string): Stage[] {
  return commandsOf(pipeline).map((command) => stageOfNode(command, script));
}

/** Whether a pipeline makes its own data, as `ls | wc -l` does. */
function ignoresInput(pipeline: PipelineNode, script: string): boolean {
  const [first] = commandsOf(pipeline);
  if (first?.type !== 'Command') return false;
  if (stageOfNode(first, script).traits.ignoresInput) return true;
  return wordsOf(first).some((word) => ENDLESS_DEVICE.test(word));
}

/** Shell text that runs a pipeline's last stage alone, on added arguments. Unset where that cannot be. */
function lastStageScriptOf(pipeline: PipelineNode, script: string): string | undefined {
  const command = commandsOf(pipeline).at(-1);
  if (command?.type !== 'Command') return undefined;
  if (!command.redirects.every(({ pos }) => STDERR_TO_FILE.test(script.slice(pos)))) return undefined;
  const words = wordsOf(command);
  // The stage's own "$1" would be lost among the added arguments.
  if (words.some((word) => !isFixed(word) && POSITIONAL_PARAMETER.test(word))) return undefined;

  const operandIndexes = new Set(operandIndexesOf(words));
  const operands = wordNodesOf(command).filter((_, index) => operandIndexes.has(index));
  const removals = operands.map((operand) => replacing(operand, ''));
  const text = applyEdits(script.slice(0, command.end), removals).slice(command.pos);
  return `${text} "$@"`;
}

/** Where a search for vetoes stands. */
interface Search {
  readonly script: string;
  /** The script's last pipeline, whose stages have been analysed already. */
  readonly main: PipelineNode;
  /** The search is inside `$(…)` or `<(…)`. */
  readonly isInSubstitution: boolean;
}

function vetoesIn(node: SyntaxNode, search: Search): Veto[] {
  if (LOOPS.has(node.type)) return [];
  if (node.type === 'Pipeline' || node.type === 'Command') return vetoesInPipeline(node, search);
  const inside = vetoesInChildren(node, search);
  if (node.type === 'AndOr' && testsGrepStatus(node, search.script))
    return [{ kind: 'testsGrepStatus' }, ...inside];
  if (node.type === 'Redirected') return [...overwriteVetoes(node.redirects), ...inside];
  return inside;
}

function vetoesInChildren(parent: SyntaxNode, search: Search): Veto[] {
  const vetoes: Veto[] = [];
  forEachChild(parent, (child) => {
    vetoes.push(...vetoesIn(child, isSubstitution(child) ? { ...search, isInSubstitution: true } : search));
  });
  return vetoes;
}

function vetoesInPipeline(pipeline: Pipeline | Command, search: Search): Veto[] {
  const commands = commandsOf(pipeline);
  const stages = stagesOf(pipeline, search.script);
  const [firstCommand] = commands;
  const [firstStage] = stages;
  if (!firstCommand || !firstStage) return [];
  const readsFile = firstStage.namesFiles || redirectsStdin(firstCommand);
  const readsInput = !ignoresInput(pipeline, search.script) && !(search.isInSubstitution && readsFile);
  const isMain = pipeline === search.main;

  const vetoes: Veto[] = [];
  const { veto, fileVeto } = readsInput && !isMain ? analysePipeline(stages) : {};
  const pipelineVeto = veto ?? fileVeto;
  if (pipelineVeto) vetoes.push(pipelineVeto);
  for (const [index, command] of commands.entries()) {
    if (command.type !== 'Command') {
      if (readsInput) vetoes.push(...vetoesIn(command, search));
      continue;
    }
    // An unknown command that starts an earlier pipeline may well be set-up that never reads the input.
    const printsRecords = isMain || index > 0 || splittingOf(firstStage) !== undefined;
    if (readsInput && printsRecords) vetoes.push(...overwriteVetoes(command.redirects));
    vetoes.push(...vetoesInChildren(command, search));
  }
  return vetoes;
}

function redirectsStdin(command: CommandNode): boolean {
  return command.type === 'Command' && command.redirects.some(({ operator }) => operator.startsWith('<'));
}

/** Whether a list such as `grep x && echo found` acts on grep's answer. `grep x || true` does not. */
function testsGrepStatus({ commands: pipelines }: AndOr, script: string): boolean {
  const searchesInput = (pipeline: PipelineNode): boolean => {
    const last = stagesOf(pipeline, script).at(-1);
    if (!last?.traits.answersWithExitOne || !splittingOf(last)) return false;
    return !ignoresInput(pipeline, script);
  };
  if (!pipelines.slice(0, -1).some(searchesInput)) return false;
  const [action] = pipelines.slice(-1).flatMap((pipeline) => stagesOf(pipeline, script));
  return action?.name !== 'true' && action?.name !== ':';
}

/** A veto for each redirection of stdout by which every work would empty the same file. */
function overwriteVetoes(redirects: readonly Redirection[]): Veto[] {
  return redirects.flatMap((redirect): Veto[] => {
    if (redirect.type !== 'Redirect' || !['>', '>|', '&>'].includes(redirect.operator)) return [];
    const { descriptor, target } = redirect;
    const isStdout = !descriptor || (descriptor.type === 'FileDescriptor' && descriptor.value === 1);
    if (!isStdout || !target || expands(target) || target.value.startsWith('/dev/')) return [];
    return [{ kind: 'overwritesFile', path: target.value }];
  });
}
