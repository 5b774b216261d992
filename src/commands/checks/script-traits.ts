import type { ParsedScript } from 'unbash';
import { descendantsOf, wordsOf } from '../syntax.js';

/** What a script does anywhere in it that a check could disturb. */
export interface ScriptTraits {
  /** The script may end at a failed command, before a check behind that command has run. */
  readonly mayExitOnError: boolean;
  /** The script has an ERR trap, which each subshell of ours would set off once more. */
  readonly trapsErrors: boolean;
  readonly readsPipeStatus: boolean;
  /** The script expands `$_`. */
  readonly readsLastArgument: boolean;
  /** Under bash's `lastpipe`, a pipeline's last stage runs in the script's own shell. */
  readonly usesLastPipe: boolean;
  /** The script may kill its own background commands. */
  readonly sendsSignals: boolean;
  readonly waits: boolean;
  readonly exportsFunctions: boolean;
  /** The script may print its functions, to run them somewhere else. */
  readonly printsFunctions: boolean;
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
  return {
    mayExitOnError: runsOtherText || calls(/^(set|shopt)$/, /^-\w*e|errexit|\0/),
    trapsErrors: calls(/^trap$/, /^ERR$/),
    readsPipeStatus: text.includes('PIPESTATUS'),
    readsLastArgument: nodes.some(
      (node) =>
        (node.type === 'SimpleExpansion' && node.text === '$_') ||
        (node.type === 'ParameterExpansion' && node.parameter === '_'),
    ),
    usesLastPipe: text.includes('lastpipe'),
    sendsSignals: /\b(p?kill|killall)\b/.test(text) && calls(/^(p?kill|killall|trap)$/),
    waits: calls(/^wait$/),
    exportsFunctions: calls(/^(export|declare|typeset)$/, /^-\w*f/) || calls(/^set$/, /^-\w*a|allexport/),
    printsFunctions: calls(/^(declare|typeset)$/, /^-p?fp?$/),
  };
}
