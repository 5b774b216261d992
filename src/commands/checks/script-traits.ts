import { basename } from 'node:path';
import type { ParsedScript } from 'unbash';
import { descendantsOf, isFixed, wordsOf } from '../syntax.js';
import { programIndexOf } from '../wrappers.js';

const ERREXIT = /^-\w*e|errexit/;
const KILL = /\b(p?kill|killall)\b/;

/** What a script does anywhere in it that a check could disturb. */
export interface ScriptTraits {
  /** The script may end at a failed command, before a check behind that command has run. */
  readonly mayExitOnError: boolean;
  readonly startsWithErrexit: boolean;
  /** The script has a `set +e`. */
  readonly endsErrexit: boolean;
  /** The script has `set -u` or a `${x:?}`. */
  readonly mayFailOnUnset: boolean;
  readonly trapsExit: boolean;
  /** Under `set -T`, the script has a RETURN trap, which each call of our functions would set off. */
  readonly tracesReturns: boolean;
  /** The script has an ERR trap, which each subshell of ours would set off once more. */
  readonly trapsErrors: boolean;
  readonly readsPipeStatus: boolean;
  /** The script expands `$_`. */
  readonly readsLastArgument: boolean;
  /** Under bash's `lastpipe`, a pipeline's last stage runs in the script's own shell. */
  readonly usesLastPipe: boolean;
  /** The script may kill its own background commands. */
  readonly sendsSignals: boolean;
  /** The script has a `timeout` whose status may be that of a killed command. */
  readonly asksForKill: boolean;
  readonly waits: boolean;
  /** The script expands `$!`, which must be the command's own process and no subshell of ours. */
  readonly readsBackgroundPid: boolean;
  /** The functions that run in the shell that calls them. */
  readonly functions: ReadonlySet<string>;
  readonly exportsFunctions: boolean;
  /** The functions that the script may print, to run them somewhere else. */
  readonly printedFunctions: ReadonlySet<string>;
}

export function traitsOf(script: ParsedScript, text: string): ScriptTraits {
  const nodes = descendantsOf(script);
  const commands = nodes.flatMap((node) => (node.type === 'Command' ? [wordsOf(node)] : []));
  const calls = (name: RegExp, argument?: RegExp): boolean =>
    commands.some(
      ([program = '', ...words]) =>
        name.test(program) && (argument === undefined || words.some((word) => argument.test(word))),
    );
  const runsOtherText = calls(/^(source|\.|eval)$/);
  const definitions = nodes.filter((node) => node.type === 'Function');
  const allFunctions = definitions.map(({ name }) => name.value);
  const inOwnShell = definitions.filter(({ body }) => !/^(Subshell|Redirected)$/.test(body.type));
  const [firstProgram, ...firstWords] = commands[0] ?? [];
  return {
    startsWithErrexit: firstProgram === 'set' && firstWords.some((word) => ERREXIT.test(word)),
    endsErrexit: calls(/^set$/, /^\+\w*[eo]/),
    mayFailOnUnset: runsOtherText || calls(/^set$/, /^-\w*u|nounset/) || /\$\{[^{}\s]+\?/.test(text),
    trapsExit: calls(/^trap$/, /^(EXIT|0)$/i),
    tracesReturns: calls(/^trap$/, /^RETURN$/) && calls(/^(set|shopt)$/, /^-\w*T|functrace|extdebug/),
    mayExitOnError: runsOtherText || calls(/^(set|shopt)$/, /^-\w*e|errexit|\0/),
    trapsErrors: calls(/^trap$/, /^ERR$/),
    readsPipeStatus: text.includes('PIPESTATUS'),
    readsLastArgument: nodes.some(
      (node) =>
        (node.type === 'SimpleExpansion' && node.text === '$_') ||
        (node.type === 'ParameterExpansion' && node.parameter === '_'),
    ),
    usesLastPipe: text.includes('lastpipe'),
    sendsSignals: commands.some(sendsSignal),
    asksForKill: commands.some(asksForKill),
    readsBackgroundPid: /\$(!|\{!\})/.test(text),
    functions: new Set(inOwnShell.map(({ name }) => name.value)),
    waits: calls(/^wait$/),
    exportsFunctions: calls(/^(export|declare|typeset)$/, /^-\w*f/) || calls(/^set$/, /^-\w*a|allexport/),
    printedFunctions: new Set(commands.flatMap((words) => functionsPrintedBy(words, allFunctions))),
  };
}

/** Whether a command is a `timeout` that ends with the status of a killed command when its time is up. */
export function asksForKill(words: readonly string[]): boolean {
  const start = words.findIndex((word) => basename(word) === 'timeout');
  if (start < 0) return false;
  const end = programIndexOf(words);
  const options = words.slice(start, end > start ? end : undefined);
  return options.some((word) => /^(-[sk]|--(preserve|signal|kill))/.test(word));
}

function sendsSignal(words: readonly string[]): boolean {
  const [program = '', ...rest] = words.slice(programIndexOf(words));
  if (program === 'xargs') return rest.some((word) => KILL.test(word));
  if (program !== 'trap') return KILL.test(program);
  // A trap on a signal runs only when the attempt is being ended anyway.
  const [action = '', ...conditions] = rest;
  return KILL.test(action) && !conditions.every((name) => /^(SIG)?(INT|TERM|HUP|QUIT)$/.test(name));
}

function functionsPrintedBy(
  [program = '', ...words]: readonly string[],
  all: readonly string[],
): readonly string[] {
  if (!/^(declare|typeset)$/.test(program) || !words.some((word) => /^-p?fp?$/.test(word))) return [];
  const names = words.filter((word) => !word.startsWith('-'));
  return names.length > 0 && names.every(isFixed) ? names : all;
}
