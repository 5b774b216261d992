// Stages that treat the start of their input apart, and every later line by itself. The first work runs such
// a stage as it was typed, and the others run what is left of it.
import { shellQuote } from '../../model/text.js';
import { LF } from '../../records/scanner.js';
import { isLineNumber, startTestOf } from '../awk/line-numbers.js';
import { parseAwk } from '../awk/parse.js';
import { itemsOf, nodesIn, textOf, type Edits } from '../awk/syntax.js';
import { has, parseArguments } from '../programs/arguments.js';
import type { Splitting } from '../splitting.js';
import { splittingOf, stageOf, type Call, type Stage } from '../stage.js';
import { awkArgumentsOf, isAwk } from '../table/awk.js';
import { squeezedNewlineOf } from '../table/tr.js';
import { systemTool, textWith } from './call.js';

/** A command for the first line alone, at the start of a script. */
const SED_FIRST_LINE_COMMAND = /^\s*1\s*(?:[dpb]|s\/(?:\\.|[^\\/\n])*\/(?:\\.|[^\\/\n])*\/g?)\s*(?:[;\n]|$)/;

/** Gives the stage as the works after the first run it. Unset where the stage is not of this kind. */
export function laterFormOf(stage: Stage): Stage | undefined {
  const { call, name } = stage;
  if (!call) return undefined;
  if (name === 'tail') return laterTail(stage, call);
  if (name === 'tr') return laterTr(stage, call);
  if (name === 'sed') return laterSed(call);
  return isAwk(stage) ? laterAwk(call) : undefined;
}

/**
 * Whether a stage is sure to print something for its first line, so that the next one's first line is here.
 */
export function keepsFirstLine(stage: Stage): boolean {
  const splitting = splittingOf(stage);
  if (!splitting || splitting.joinsLines || !stage.call) return false;
  const { words } = stage.call;
  if (stage.name === 'cut') return !words.some((word) => /^(-[nz]*s|--only-delimited)/.test(word));
  // tr may delete all of a line but its newline.
  return ['cat', 'rev', 'tr'].includes(stage.name);
}

/** For a stage that has a later form: whether it is sure to print nothing for its first line. */
export function dropsHeader({ name, call }: Stage): boolean {
  const text = call?.words.join(' ') ?? '';
  return name === 'tail' || (name === 'sed' && /^(-e )?1d$/.test(text));
}

function laterTail(stage: Stage, { words }: Call): Stage | undefined {
  if (dropsFirstLine(words)) return linewise(stage, systemTool('cat'), {});
  const file = words.at(-1) ?? '';
  if (!dropsFirstLine(words.slice(0, -1)) || file.startsWith('-')) return undefined;
  return stageOf(['cat', file], systemTool(`cat ${shellQuote(file)}`));
}

function dropsFirstLine(words: readonly string[]): boolean {
  return /^(-n ?|--lines[= ])?\+2$/.test(words.join(' '));
}

/**
 * The work before ended in a newline, and so in the squeezed character. With a newline in front, tr goes on
 * with that run, and the character that it prints for it is dropped.
 */
function laterTr(stage: Stage, { words }: Call): Stage | undefined {
  const byte = squeezedNewlineOf(words);
  if (byte === undefined) return undefined;
  const text = `{ echo && ${systemTool('cat')}; } | ${stage.text} | ${systemTool('tail -c +2')}`;
  return linewise(stage, text, { joinsLines: byte !== LF });
}

function laterSed(call: Call): Stage | undefined {
  const args = parseArguments(call.words, '-n -E -r -e=');
  const script = args.options.get('-e')?.[0] ?? args.operands[0];
  const index = call.words.indexOf(script ?? '');
  if (args.unknown !== undefined || script === undefined || index < 0) return undefined;
  const rest = has(args, '-n') && script === '2,$p' ? 'p' : script.replace(SED_FIRST_LINE_COMMAND, '');
  return rest === script ? undefined : ifSplittable(call, call.words.with(index, rest));
}

function laterAwk(call: Call): Stage | undefined {
  const { operands } = awkArgumentsOf(call.words);
  const program = parseAwk(operands[0] ?? '');
  if (!program || call.words.some((word) => /^(-v)?F?NR=/.test(word))) return undefined;
  const edits: Edits = new Map();
  for (const node of nodesIn(itemsOf(program, 'rule'))) {
    const test = startTestOf(node);
    if (test && test.earlyLines <= 1) edits.set(node, () => (test.isTrueLater ? '1' : '0'));
  }
  if (edits.size !== nodesIn([program.root]).filter(isLineNumber).length) return undefined;
  const rest = textOf(program, program.root, edits);
  return ifSplittable(call, call.words.with(call.words.length - operands.length, rest));
}

function ifSplittable(call: Call, words: readonly string[]): Stage | undefined {
  const stage = stageOf([call.program, ...words], textWith(call, words));
  return splittingOf(stage)?.reads === 'lines' || stage.fileVeto ? stage : undefined;
}

function linewise(stage: Stage, text: string, details: Pick<Splitting, 'joinsLines'>): Stage {
  const splitting: Splitting = { merge: 'concat', reads: 'lines', ...details };
  return {
    ...stage,
    text,
    call: undefined,
    verdict: { kind: 'vouched', splitting },
    treatsHeaderAsData: true,
  };
}
