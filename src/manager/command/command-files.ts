import { readFileSync, statSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, normalize, relative, resolve } from 'node:path';
import { namedFilesOf } from '../../commands/programs/named-files.js';
import { shellScriptOf } from '../../commands/shell/shell-call.js';
import { digestOf } from '../../input/changes/file-digest.js';
import { statsAt } from '../../input/changes/fingerprint.js';
import { explain, isShortage } from '../../model/errors.js';
import { KiB } from '../../model/limits.js';
import { isNamedMerge } from '../../model/named-merges.js';
import { findProgram } from '../../posix/processes/find-program.js';
import type { CommandOptions } from '../options.js';
import {
  javascriptImportsOf,
  pythonFilesOf,
  pythonImportsOf,
  rubyAndPerlImportsOf,
} from './local-imports.js';
import { isPythonFile } from './module-host.js';

/** Something that is run. A job's options are one; so is `{ script }` for a mapper. */
export type Runnable = Pick<CommandOptions, 'command' | 'script' | 'module' | 'merge'>;

/** A file that is part of a command: a script, a module, what they import, or a file of patterns. */
export interface CommandFile {
  /** As the command has it, so that it is the same in every run of that command. */
  readonly name: string;
  readonly path: string;
}

/** All that the search for a command's files has met. */
export interface CommandParts {
  readonly files: readonly CommandFile[];
  /** Its words and its scripts. `file` is set for a script that has one. */
  readonly texts: readonly { readonly text: string; readonly file?: string }[];
  readonly programs: ReadonlySet<string>;
  /** Its arguments, and what it redirects a stdin from, as paths. */
  readonly operands: readonly string[];
  /** Absolute. */
  readonly written: ReadonlySet<string>;
}

/** A larger script is not searched for further files. */
const SEARCHED_BYTES_MAX = 256 * KiB;
const FILES_MAX = 500;
const SYSTEM_DIRECTORY = /^(\/usr)?\/s?bin(\/|$)/;
/** A line of a shell script that runs one of its arguments, or a call by which another language would. */
const RUNS_ARGUMENT = new RegExp(
  String.raw`(^\s*|\b(exec|run|source|python[\d.]*|node|perl|ruby|(ba)?sh|Rscript|php|lua|java|-f)\b` +
    String.raw`[^\n|;>]*)"?\$\{?[@*1-9]|\b(runpy|importlib|subprocess|child_process|exec\w*\()`,
  'm',
);

/** The existing files that these are plainly made of. A file that one of them also writes is left out. */
export async function commandFilesOf(...runnables: readonly Runnable[]): Promise<readonly CommandFile[]> {
  return (await commandPartsOf(...runnables)).files;
}

export async function commandPartsOf(...runnables: readonly Runnable[]): Promise<CommandParts> {
  const search = new Search();
  for (const { command, script, module, merge } of runnables) {
    if (command) await search.command(command, '.');
    if (script !== undefined) await search.script(script, '.');
    if (merge !== undefined && !isNamedMerge(merge)) await search.script(merge, '.');
    if (module !== undefined) await search.module(module);
  }
  return search;
}

/** Each file's digest as it is now, by its name. */
export function digestsOf(files: readonly CommandFile[]): Record<string, string> {
  return Object.fromEntries(files.map(({ name, path }) => [name, digestOf(path)]));
}

/** Follows commands to their scripts, and scripts to what they run or import. */
class Search implements CommandParts {
  readonly texts: { text: string; file?: string }[] = [];
  readonly programs = new Set<string>();
  readonly operands: string[] = [];
  readonly written = new Set<string>();
  /** Names, by absolute path. */
  readonly #found = new Map<string, string>();

  get files(): CommandFile[] {
    return [...this.#found]
      .filter(([path]) => !this.written.has(path))
      .map(([path, name]) => ({ name, path }));
  }

  async command(argv: readonly string[], directory: string): Promise<void> {
    const inner = shellScriptOf(argv);
    if (inner !== undefined) await this.script(inner, directory);
    const { program, scripts, pythonModule, written } = namedFilesOf(argv);
    for (const name of written) this.written.add(resolve(directory, name));
    this.programs.add(program);
    for (const word of argv) {
      this.texts.push({ text: word });
      this.operands.push(within(directory, word), within(directory, word.slice(word.indexOf('=') + 1)));
    }
    const programFile = program.includes('/') ? within(directory, program) : scriptOnPath(program);
    if (programFile !== undefined && !SYSTEM_DIRECTORY.test(programFile))
      await this.#add(programFile, directory, dirname(programFile));
    for (const name of takesOnlyData(program, directory) ? [] : scripts) {
      const file = within(directory, name);
      await this.#add(file, directory, dirname(file));
    }
    if (pythonModule === undefined) return;
    for (const file of pythonFilesOf(`${pythonModule}.__main__`, directory))
      await this.#add(file, directory, directory);
  }

  /** `file` is where the script lies, if it is not on a command line. */
  async script(text: string, startDirectory: string, file?: string): Promise<void> {
    const { stepsOf } = await import('../../commands/shell/script-steps.js');
    const { commands, read, written } = stepsOf(text, file);
    if (file === undefined) this.texts.push({ text });
    let directory = startDirectory;
    const directories = new Set([directory]);
    for (const argv of commands) {
      if (argv[0] === 'cd' && argv[1] !== undefined) directory = within(directory, argv[1]);
      else await this.command(argv, directory);
      directories.add(directory);
    }
    for (const name of read) for (const base of directories) this.operands.push(within(base, name));
    for (const name of written) for (const base of directories) this.written.add(resolve(base, name));
  }

  /** A module may be moved, or made in a temporary directory, so its path is in none of the names. */
  async module(file: string): Promise<void> {
    const known = new Set(this.#found.keys());
    const entry = resolve(file);
    this.programs.add(isPythonFile(file) ? 'python3' : process.execPath);
    await this.#add(entry, '.', dirname(entry));
    for (const path of this.#found.keys())
      if (!known.has(path))
        this.#found.set(path, path === entry ? 'the module' : relative(dirname(entry), path));
  }

  /** `directory` is where the file is run, and `importRoot` is where Python looks for its imports. */
  async #add(file: string, directory: string, importRoot: string): Promise<void> {
    const path = resolve(file);
    if (this.#found.has(path) || this.#found.size >= FILES_MAX || sizeOf(path) === undefined) return;
    this.#found.set(path, file);
    const text = searchableTextOf(path);
    this.texts.push({ text, file });
    const interpreter = /^#!.*/.exec(text)?.[0] ?? '';
    const imports: string[] = [];
    if (isPythonFile(file) || interpreter.includes('python'))
      imports.push(...pythonImportsOf(file, text, importRoot));
    else if (/\.[cm]?[jt]s$/.test(file) || interpreter.includes('node'))
      imports.push(...javascriptImportsOf(file, text));
    else if (/\.(rb|p[lm])$/.test(file) || /ruby|perl/.test(interpreter))
      imports.push(...rubyAndPerlImportsOf(file, text));
    else if (/\.(ba)?sh$/.test(basename(file)) || /\b(ba|da)?sh\b/.test(interpreter))
      await this.script(text, directory, file);
    for (const imported of new Set(imports)) await this.#add(imported, directory, importRoot);
  }
}

function within(directory: string, name: string): string {
  return isAbsolute(name) ? name : join(directory, name);
}

/**
 * Whether a program is a script of the user's own that runs none of its arguments,
 * as `./job` in `./job data.js`.
 */
function takesOnlyData(program: string, directory: string): boolean {
  if (!program.includes('/') || basename(dirname(program)) === 'bin') return false;
  const text = searchableTextOf(within(directory, program));
  return text.startsWith('#!') && !RUNS_ARGUMENT.test(text);
}

/** Where PATH leads for a program, if that is to a script of the user's. An interpreter's shim is not one. */
function scriptOnPath(program: string): string | undefined {
  const file = findProgram(program);
  if (file === undefined || SYSTEM_DIRECTORY.test(file) || file.includes('/shims/')) return undefined;
  return searchableTextOf(file).startsWith('#!') ? normalize(file) : undefined;
}

/** Unset for anything but a regular file. A descriptor's name means another file in each process. */
function sizeOf(path: string): number | undefined {
  if (/^\/(dev\/(fd\/|std)|proc\/)/.test(path)) return undefined;
  const stats = statsAt(path);
  return stats?.isFile() ? Number(stats.size) : undefined;
}

function searchableTextOf(path: string): string {
  try {
    return statSync(path).size > SEARCHED_BYTES_MAX ? '' : readFileSync(path, 'utf8');
  } catch (error) {
    if (isShortage(error)) throw explain(`cannot read ${path}`, error);
    return '';
  }
}
