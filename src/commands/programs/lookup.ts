// Finds the file that a name in a command leads to.
import { isAbsolute } from 'node:path';
import type { InstalledPrograms } from '../../model/programs.js';
import { shellQuote } from '../../model/text.js';

/** A shell that reads no start-up file but the one in BASH_ENV, with options that do not change that. */
const PLAIN_SHELL = /^(\S*\/)?(ba|da)?sh( -[ceEux]*o \w+| -[ceEux]+)*$/;
const CHANGES_LOOKUP = /\b(PATH|cd|unset)\b/;

/** The shell in which names are looked up. */
export interface Scope {
  /** The command that runs a script when one is added to it, such as `bash -c`. */
  readonly shell: readonly string[];
  /** The settings that the script starts with. */
  readonly preamble: string;
}

export interface Lookup {
  readonly name: string;
  /** The shell text of assignments that change PATH for this name alone. */
  readonly assignments?: string;
}

/**
 * The file for each name. Unset for one that is missing, or is a function or an alias. Where anything could
 * lead the shell elsewhere than this process's PATH does, the shell itself is asked.
 */
export function filesOf(
  lookups: readonly Lookup[],
  scope: Scope,
  programs: InstalledPrograms,
): (string | undefined)[] {
  const { env } = programs;
  const isOwnLookup = ({ name, assignments }: Lookup): boolean =>
    assignments !== undefined || env[`BASH_FUNC_${name}%%`] !== undefined || `BASH_FUNC_${name}()` in env;
  const mayDiffer =
    !PLAIN_SHELL.test(scope.shell.join(' ')) ||
    CHANGES_LOOKUP.test(scope.preamble) ||
    Boolean(env.BASH_ENV) ||
    lookups.some(isOwnLookup);
  if (mayDiffer && lookups.length > 0) return filesByShell(lookups, scope, programs);
  return lookups.map(({ name }) => programs.find(name));
}

function filesByShell(
  lookups: readonly Lookup[],
  { shell, preamble }: Scope,
  programs: InstalledPrograms,
): (string | undefined)[] {
  const questions = lookups.map(({ name, assignments }) => {
    const question = `command -v -- ${shellQuote(name)}`;
    return `${assignments === undefined ? question : `(${assignments}; ${question})`} || echo`;
  });
  const printed = programs.askShell([...shell, `${preamble}{ pwd; ${questions.join('; ')}; }`]);
  const [directory, ...answers] = printed.split('\n').slice(0, -1);
  // A start-up file has printed something, or a setting has failed.
  if (answers.length !== lookups.length) return lookups.map(() => undefined);
  return answers.map((answer) => {
    if (isAbsolute(answer)) return programs.find(answer);
    return answer.includes('/') ? programs.find(`${directory}/${answer}`) : undefined;
  });
}
