// The table knows commands by their names. This finds out whether a name stands for the program it means.
import { basename } from 'node:path';
import type { InstalledPrograms, ProgramFile } from '../../model/programs.js';
import { shellQuote } from '../../model/text.js';
import { rowOf } from '../table/index.js';
import { GREP_SCRIPTS, MARKS, OPTION_VARIABLES } from '../table/marks.js';
import { filesOf, type Lookup, type Scope } from './lookup.js';
import { programIndexOf, wrappersOf } from './wrappers.js';

/** Whose program a stage runs. */
export type Origin =
  /** The one that the table describes, such as GNU's. A merge may imitate it. */
  | 'reference'
  /** The same tool by another maker, such as busybox or BSD. Only what POSIX says of it is certain. */
  | 'port'
  /** Anything else: a user's own script, a shell function, or a name that cannot be followed. */
  | 'unknown';

const WEAKEST_FIRST: readonly Origin[] = ['unknown', 'port', 'reference'];
const SYSTEM_PROGRAM = /^(\/usr)?\/s?bin\/[^/]+$/;
/** Programs that act as the tool by whose name they are called. */
const MULTI_CALL = /\/(busybox|toybox|coreutils)$/;
/** GNU's coreutils can be built as one program, with a one-line script for each tool. */
const COREUTILS_SCRIPT = /^#!(\S+) --coreutils-prog-shebang=/;
const RUNS_COMMAND = /\$\(|`/;

/** One simple command of a pipeline. */
export interface SimpleCommand {
  /** A word that the shell has yet to expand has a NUL at its end. */
  readonly words: readonly string[];
  /** The shell text of the assignments before its first word. */
  readonly assignments: string;
}

/** A name that a command runs, with the part that it plays there. */
interface Part extends Lookup {
  readonly role: 'wrapper' | 'program';
}

/** The origin of each command's program. All the commands are looked up at once. */
export function originsOf(
  commands: readonly SimpleCommand[],
  scope: Scope,
  programs: InstalledPrograms,
): Origin[] {
  const partLists = commands.map((command) => partsOf(command, scope, programs));
  const distinct = new Map(partLists.flatMap((parts) => parts ?? []).map((part) => [keyOf(part), part]));
  const files = filesOf([...distinct.values()], scope, programs);
  const origins = new Map(
    [...distinct].map(([key, part], index) => [key, originOfPart(part, files[index], programs)]),
  );
  return partLists.map((parts) => weakestOf(parts?.map((part) => origins.get(keyOf(part))) ?? ['unknown']));
}

export function weakestOf(origins: readonly (Origin | undefined)[]): Origin {
  return WEAKEST_FIRST.find((origin) => origins.includes(origin)) ?? 'unknown';
}

/** Unset where the table says nothing of the command, or where its text already shows that it cannot tell. */
function partsOf(command: SimpleCommand, scope: Scope, { env }: InstalledPrograms): Part[] | undefined {
  const { words } = command;
  const program = words[programIndexOf(words)] ?? '';
  if (rowOf(program).split === 'unknown') return undefined;
  const runsGrep = GREP_SCRIPTS.has(basename(program));
  const variable = OPTION_VARIABLES.get(runsGrep ? 'grep' : basename(program));
  const texts = [...scope.shell, scope.preamble, command.assignments, ...words];
  if (variable && (env[variable] || texts.some((text) => text.includes(variable)))) return undefined;

  let assignments = /\bPATH\+?=/.test(command.assignments) ? command.assignments : undefined;
  const parts: Part[] = [];
  for (const { name, isBuiltIn, searchPath, changesDirectory } of wrappersOf(words)) {
    if (changesDirectory) return undefined;
    // busybox runs a tool of its own, whatever PATH holds.
    if (basename(name) === 'busybox') return followable([...parts, { name, assignments, role: 'program' }]);
    if (!isBuiltIn) parts.push({ name, assignments, role: 'wrapper' });
    if (searchPath !== undefined) assignments = `PATH=${shellQuote(searchPath)}`;
  }
  if (!runsGrep) return followable([...parts, { name: program, assignments, role: 'program' }]);
  parts.push({ name: program, assignments, role: 'wrapper' });
  return followable([...parts, { name: 'grep', assignments, role: 'program' }]);
}

/** Unset where a name or a PATH is only known once a command has run or an argument is expanded. */
function followable(parts: Part[]): Part[] | undefined {
  const isHidden = ({ name, assignments = '' }: Part): boolean =>
    (name + assignments).includes('\0') || RUNS_COMMAND.test(assignments);
  return parts.some(isHidden) ? undefined : parts;
}

function keyOf({ name, assignments, role }: Part): string {
  return JSON.stringify([name, assignments, role]);
}

function originOfPart({ name, role }: Part, path: string | undefined, programs: InstalledPrograms): Origin {
  if (path === undefined) return 'unknown';
  const marks = MARKS.get(basename(name));
  const isSystems = SYSTEM_PROGRAM.test(path);
  if (!marks && isSystems) return role === 'wrapper' ? 'reference' : 'port';
  const file = compiledFileOf(path, programs);
  if (!file) return isSystems ? 'port' : 'unknown';
  // A wrapper changes nothing in the output, whoever made it.
  if (role === 'wrapper') return 'reference';
  // The programs with no marks, such as awk, are tried in any case.
  if (!marks) return 'port';
  if (marks.every((mark) => file.bytes.includes(mark))) return 'reference';
  return isSystems || MULTI_CALL.test(file.realPath) ? 'port' : 'unknown';
}

/** Unset for a script. */
function compiledFileOf(path: string, programs: InstalledPrograms): ProgramFile | undefined {
  const file = programs.read(path);
  const start = file?.bytes.toString('latin1', 0, 256) ?? '';
  const coreutils = COREUTILS_SCRIPT.exec(start)?.[1];
  if (coreutils !== undefined) return programs.read(coreutils);
  return start.includes('\0') ? file : undefined;
}
