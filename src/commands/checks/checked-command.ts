import { parse } from 'unbash';
import { KiB } from '../../model/limits.js';
import type { ScriptChecks } from '../../model/worker.js';
import { shellCallOf } from '../shell-call.js';
import { descendantsOf, isFixed } from '../syntax.js';
import { applyEdits } from '../text-edits.js';
import { CheckInserter } from './check-inserter.js';
import { InnerScripts, launchedIndexOf } from './inner-scripts.js';
import { EXPORT_PRELUDE, PRELUDE } from './prelude.js';
import { inlinedFileOf, type ReadScript } from './script-file.js';
import { traitsOf } from './script-traits.js';
import { topLevelRules } from './top-level-rules.js';

/** The shells whose language the parser knows. */
const CHECKED_SHELLS = ['sh', 'bash', 'dash', 'ash'];
/** Linux refuses a longer argument. */
const ARGUMENT_BYTES_MAX = 128 * KiB - 1;
/** In characters, of up to four bytes each. */
const SCRIPT_PART = /[^]{1,30000}/gu;
/** How deep script files are followed. Each level multiplies the quoting, and a script may call itself. */
const FILE_DEPTH_MAX = 3;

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
  const start = launchedIndexOf(given);
  const launched = given.slice(start);
  const inlined = options.readScript && inlinedFileOf(launched, options.readScript);
  const files = inlined ? [launched[inlined.fileIndex] ?? ''] : [];
  const findings = { runsSh: false, killsOnPurpose: false };
  const checked = checkedScript(inlined?.argv ?? launched, { ...options, files, findings });
  if (!checked) return undefined;
  const watchesStderr = findings.runsSh && !findings.killsOnPurpose;
  return {
    argv: [...given.slice(0, start), ...checked.argv],
    checks: { watchesStderr, reportsNoMatch: checked.reportsNoMatch },
  };
}

interface ScriptOptions extends CheckOptions {
  /** The script files that this script lies in, outermost first. */
  readonly files: readonly string[];
  /** What any of the command's scripts does. They all share one stderr. */
  readonly findings: { runsSh: boolean; killsOnPurpose: boolean };
}

/** For a shell whose script is an argument. */
function checkedScript(
  argv: readonly string[],
  options: ScriptOptions,
): { argv: readonly string[]; reportsNoMatch: boolean } | undefined {
  const { files, findings } = options;
  const call = shellCallOf(argv);
  const text = call?.from === 'argument' ? argv[call.scriptIndex] : undefined;
  if (!call || text === undefined || !CHECKED_SHELLS.includes(call.shell) || !isFixed(text)) return undefined;
  const script = parse(text);
  if (script.errors?.length) return undefined;

  const isBash = call.shell === 'bash';
  const found = traitsOf(script, text);
  const traits = { ...found, mayExitOnError: found.mayExitOnError || call.exitsOnError };
  const readScript = files.length < FILE_DEPTH_MAX ? options.readScript : undefined;
  const checkInner = (innerArgv: readonly string[], file?: string): readonly string[] | undefined => {
    const innerFiles = file === undefined ? files : [...files, file];
    return checkedScript(innerArgv, { readScript, files: innerFiles, findings })?.argv;
  };
  const innerScripts = new InnerScripts(descendantsOf(script), checkInner, readScript, files.at(-1));
  const inserter = new CheckInserter({
    isBash,
    traits,
    rules: options.topLevel ? topLevelRules(script, text, options.topLevel.keepsLastStatus) : new Map(),
    checkInnerScript: (command) => innerScripts.editOf(command),
  });
  const isLoneCommand = script.commands.length === 1 && script.commands[0]?.command.type === 'Command';
  inserter.visitStatements(script.commands, isLoneCommand);
  findings.runsSh ||= !isBash || innerScripts.runsUnknownShScript;
  findings.killsOnPurpose ||= traits.sendsSignals || traits.asksForKill;
  if (inserter.edits.length === 0)
    return innerScripts.runsUnknownShScript ? { argv, reportsNoMatch: false } : undefined;

  const prelude = PRELUDE + (isBash && traits.exportsFunctions ? EXPORT_PRELUDE : '');
  const checked = prelude + applyEdits(text, inserter.edits);
  return {
    argv: withScript(argv, call.scriptIndex, checked, call.shell),
    reportsNoMatch: options.topLevel?.keepsLastStatus === false && !isLoneCommand,
  };
}

/** A script that is too long for one argument goes in several, which the shell joins. */
function withScript(argv: readonly string[], scriptIndex: number, script: string, shell: string): string[] {
  if (Buffer.byteLength(script) <= ARGUMENT_BYTES_MAX) return argv.with(scriptIndex, script);
  const parts = script.match(SCRIPT_PART) ?? [];
  const joined = parts.map((_, index) => `\${${index + 1}}`).join('');
  const [name = shell, ...words] = argv.slice(scriptIndex + 1);
  return [...argv.slice(0, scriptIndex), `eval "shift ${parts.length}; ${joined}"`, name, ...parts, ...words];
}
