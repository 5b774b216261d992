import { parse, type Command, type ParsedScript } from 'unbash';
import { KiB } from '../../model/limits.js';
import { shellQuote } from '../../model/text.js';
import type { ScriptChecks } from '../../model/worker.js';
import { shellCallOf } from '../shell-call.js';
import { descendantsOf, isFixed, wordNodesOf, wordsOf } from '../syntax.js';
import { applyEdits, replacing, type Edit } from '../text-edits.js';
import { CheckInserter } from './check-inserter.js';
import { EXPORT_PRELUDE, PRELUDE } from './prelude.js';
import { asInlineScript, type ReadScript } from './script-file.js';
import { traitsOf } from './script-traits.js';
import { topLevelRules } from './top-level-rules.js';

/** The shells whose language the parser knows. */
const CHECKED_SHELLS = ['sh', 'bash', 'dash', 'ash'];
/** Linux refuses a longer argument. */
const ARGUMENT_BYTES_MAX = 128 * KiB - 1;
/** In characters, of up to four bytes each. */
const SCRIPT_PART = /[^]{1,30000}/gu;

export interface CheckedCommand {
  readonly argv: readonly string[];
  readonly checks: ScriptChecks;
}

export interface CheckOptions {
  /**
   * For a `-c` script, whose top-level commands fail the attempt by any failure. Otherwise only a death does.
   */
  readonly topLevel?: { readonly keepsLastStatus: boolean };
  /** Unset, a script in a file is left as it is. */
  readonly readScript?: ReadScript;
}

/**
 * The same command, with checks in its shell script. Unset where it has none, or its own status shows every
 * death.
 */
export function checkedCommand(given: readonly string[], options: CheckOptions): CheckedCommand | undefined {
  const argv = (options.readScript && asInlineScript(given, options.readScript)) ?? given;
  const call = shellCallOf(argv);
  const text = call?.from === 'argument' ? argv[call.scriptIndex] : undefined;
  if (!call || text === undefined || !CHECKED_SHELLS.includes(call.shell) || !isFixed(text)) return undefined;
  const script = parse(text);
  if (script.errors?.length) return undefined;

  const isBash = call.shell === 'bash';
  const found = traitsOf(script, text);
  const traits = { ...found, mayExitOnError: found.mayExitOnError || call.exitsOnError };
  // Any earlier command could write the file, or change the directory that it is looked for in.
  const readScript = isOnePipeline(script) ? options.readScript : undefined;
  let watchesStderr = !isBash && !traits.sendsSignals;
  const inserter = new CheckInserter({
    isBash,
    traits,
    rules: options.topLevel ? topLevelRules(script, text, options.topLevel.keepsLastStatus) : new Map(),
    checkInnerScript: (command) => {
      const inner = checkInnerScript(command, readScript);
      watchesStderr ||= inner?.checks.watchesStderr === true;
      return inner?.edit;
    },
  });
  const isLoneCommand = script.commands.length === 1 && script.commands[0]?.command.type === 'Command';
  inserter.visitStatements(script.commands, isLoneCommand);
  if (inserter.edits.length === 0) return undefined;

  const prelude = PRELUDE + (isBash && traits.exportsFunctions ? EXPORT_PRELUDE : '');
  const checked = prelude + applyEdits(text, inserter.edits);
  return {
    argv: withScript(argv, call.scriptIndex, checked, call.shell),
    checks: { watchesStderr, reportsNoMatch: options.topLevel?.keepsLastStatus === false && !isLoneCommand },
  };
}

function isOnePipeline({ commands: statements }: ParsedScript): boolean {
  return statements.length === 1 && ['Command', 'Pipeline'].includes(statements[0]?.command.type ?? '');
}

/** For a command such as `sh -c '…'` or `./job.sh` inside a script. */
function checkInnerScript(
  command: Command,
  readScript: ReadScript | undefined,
): { edit: Edit; checks: ScriptChecks } | undefined {
  const nodes = wordNodesOf(command);
  // The words from the first that the shell expands stay as they were typed.
  const firstExpanded = nodes.findIndex((node) => !isLiteral(node));
  const literals = nodes.slice(0, firstExpanded < 0 ? undefined : firstExpanded);
  const [first] = literals;
  const last = literals.at(-1);
  if (!first || !last || command.redirects.some(({ pos }) => first.pos < pos && pos < last.end))
    return undefined;
  const inner = checkedCommand(wordsOf(command).slice(0, literals.length), { readScript });
  if (!inner) return undefined;
  const edit = replacing({ pos: first.pos, end: last.end }, inner.argv.map(shellQuote).join(' '));
  return { edit, checks: inner.checks };
}

function isLiteral(word: ReturnType<typeof wordNodesOf>[number]): boolean {
  if (word.type !== 'Word' || word.text.startsWith('~')) return false;
  return descendantsOf(word).every(({ type }) => /^(Literal|SingleQuoted|DoubleQuoted)$/.test(type));
}

/** A script that is too long for one argument goes in several, which the shell joins. */
function withScript(argv: readonly string[], scriptIndex: number, script: string, shell: string): string[] {
  if (Buffer.byteLength(script) <= ARGUMENT_BYTES_MAX) return argv.with(scriptIndex, script);
  const parts = script.match(SCRIPT_PART) ?? [];
  const joined = parts.map((_, index) => `\${${index + 1}}`).join('');
  const [name = shell, ...words] = argv.slice(scriptIndex + 1);
  return [...argv.slice(0, scriptIndex), `eval "shift ${parts.length}; ${joined}"`, name, ...parts, ...words];
}
