import { basename, isAbsolute, join } from 'node:path';
import type { Command, SyntaxNode } from 'unbash';
import { shellQuote } from '../../model/text.js';
import { likelyValueOf, scopeOf, type Scope } from '../likely-values.js';
import { shellCallOf } from '../shell-call.js';
import { descendantsOf, wordNodesOf, wordsOf } from '../syntax.js';
import { inserting, replacing, type Edit } from '../text-edits.js';
import { programIndexOf } from '../wrappers.js';
import { BUILTINS } from './check-inserter.js';
import { inlinedFileOf, type ReadScript } from './script-file.js';
import { asksForKill } from './script-traits.js';

/** Gives a command whose script is an argument with checks in that script, or nothing where it needs none. */
type CheckScript = (argv: readonly string[], file?: string) => readonly string[] | undefined;

/** These run a command that is among their arguments, on this host and with our descriptors. */
const LAUNCHERS = /^(flock|xargs|find|setsid|ionice|taskset|chrt)$/;

/** The index of the word at which a command that may run a shell script starts: past `flock FILE`, say. */
export function launchedIndexOf(argv: readonly string[]): number {
  const programIndex = programIndexOf(argv);
  if (!LAUNCHERS.test(basename(argv[programIndex] ?? ''))) return 0;
  const index = argv.findIndex(
    (_, start) => start > programIndex && shellCallOf(argv.slice(start))?.from === 'argument',
  );
  // xargs would also replace a string other than `{}` inside the checks.
  const replaces = argv.slice(0, index).some((word) => /^(-\w*[Ii]|--replace)/.test(word));
  const replacesBraces = argv.slice(0, index).some((word) => word.endsWith('{}'));
  return index < 0 || (replaces && !replacesBraces) ? 0 : index;
}

/** Puts checks into the scripts that one script gives to other shells. */
export class InnerScripts {
  /** Set once a command gives `sh` a script that is not known until it runs. */
  runsUnknownShScript = false;
  readonly #checkScript: CheckScript;
  readonly #readScript: ReadScript | undefined;
  readonly #scope: Scope;
  readonly #functions: ReadonlySet<string>;
  /** Every directory that the script is seen to enter. */
  readonly #directories = ['.'];
  readonly #mayChangePath: boolean;

  constructor(
    nodes: readonly SyntaxNode[],
    checkScript: CheckScript,
    readScript?: ReadScript,
    file?: string,
  ) {
    this.#checkScript = checkScript;
    this.#readScript = readScript;
    this.#scope = scopeOf(nodes, file);
    this.#functions = new Set(nodes.flatMap((node) => (node.type === 'Function' ? [node.name.value] : [])));
    const commands = nodes.flatMap((node) => (node.type === 'Command' ? [wordsOf(node)] : []));
    for (const [program, target] of commands) {
      if (program !== 'cd' || target === undefined) continue;
      const directory = likelyValueOf(target, this.#scope);
      this.#directories.push(
        isAbsolute(directory) ? directory : join(...this.#directories.slice(-1), directory),
      );
    }
    const runsOtherText = commands.some(([program = '']) => /^(source|\.|eval)$/.test(program));
    this.#mayChangePath = runsOtherText || this.#scope.assigned.has('PATH');
  }

  /** For a command such as `sh -c '…'`, `bash <<END` or `./job.sh`. */
  editOf(command: Command): Edit | undefined {
    const words = wordsOf(command);
    if (asksForKill(words)) return undefined;
    const start = launchedIndexOf(words);
    const call = shellCallOf(words.slice(start));
    if (call?.from !== 'argument') return this.#editOfHereDocument(command) ?? this.#editOfFile(command);
    const scriptIndex = start + call.scriptIndex;
    const node = wordNodesOf(command)[scriptIndex];
    if (!node || !isLiteral(node)) {
      this.runsUnknownShScript ||= call.shell !== 'bash' && !/kill|timeout/.test(words[scriptIndex] ?? '');
      return undefined;
    }
    const checked = this.#checkScript(words.slice(start, scriptIndex + 1));
    // A script that had to be cut into several arguments would need the words behind it moved.
    if (checked?.length !== call.scriptIndex + 1) return undefined;
    return replacing(node, shellQuote(checked[call.scriptIndex] ?? ''));
  }

  #editOfHereDocument(command: Command): Edit | undefined {
    const words = wordsOf(command);
    const [document, ...others] = command.redirects.filter((redirect) => redirect.type === 'HereDoc');
    const argv = [...words, '-c', document?.body.text ?? ''];
    if (!document || document.descriptor || others.length > 0) return undefined;
    if (shellCallOf(argv)?.scriptIndex !== argv.length - 1 || document.operator === '<<-') return undefined;
    const isQuoted = document.delimiter?.quoted === true;
    if (!isQuoted && /[$`\\]/.test(document.body.text)) return undefined;
    const checked = this.#checkScript(argv);
    const script = checked?.length === argv.length ? checked.at(-1) : undefined;
    if (script === undefined) return undefined;
    return replacing(document.body, isQuoted ? script : script.replace(/[$`\\]/g, '\\$&'));
  }

  /** Which file a word names is a guess, which the guard in front of the file's text puts to the test. */
  #editOfFile(command: Command): Edit | undefined {
    const words = wordsOf(command).map((word) => likelyValueOf(word, this.#scope));
    const inlined = inlinedFileOf(words, (name, role) => this.#findScript(name, role));
    const node = inlined && wordNodesOf(command)[inlined.fileIndex];
    const call = inlined && shellCallOf(inlined.argv);
    if (!inlined || !node || !call) return undefined;
    if (!wordNodesOf(command).slice(0, inlined.fileIndex).every(isLiteral)) return undefined;
    const argv = inlined.argv.slice(0, call.scriptIndex + 1);
    const path = inlined.argv[call.scriptIndex + 1] ?? '';
    const checked = this.#checkScript(argv, path);
    if (checked?.length !== argv.length) return undefined;
    const guarded = checked.with(call.scriptIndex, inlined.guard + checked[call.scriptIndex]);
    const front = guarded.slice(inlined.fileIndex).map(shellQuote).join(' ');
    const wasOnPath = path !== words[inlined.fileIndex];
    if (!wasOnPath) return inserting(node.pos, `${front} `);
    return isLiteral(node) ? replacing(node, `${front} ${shellQuote(path)}`) : undefined;
  }

  #findScript(name: string, role: 'program' | 'argument'): ReturnType<ReadScript> {
    if (role === 'program' && !name.includes('/')) {
      const isHidden = this.#mayChangePath || this.#functions.has(name) || BUILTINS.has(name);
      return isHidden ? undefined : this.#readScript?.(name, role);
    }
    for (const directory of this.#directories.toReversed()) {
      const file = this.#readScript?.(isAbsolute(name) ? name : `${directory}/${name}`, role);
      // bash runs a file with no `#!` line itself, and not by `sh`.
      if (file && role === 'program' && !file.bytes.toString().startsWith('#!')) return undefined;
      if (file) return { ...file, path: name };
    }
    return undefined;
  }
}

function isLiteral(word: ReturnType<typeof wordNodesOf>[number]): boolean {
  if (word.type !== 'Word' || word.text.startsWith('~')) return false;
  return descendantsOf(word).every(({ type }) => /^(Literal|SingleQuoted|DoubleQuoted)$/.test(type));
}
