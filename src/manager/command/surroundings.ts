// What a command names besides its code: variables, programs and files of data. No run is needed to find
// them.
import { realpathSync } from 'node:fs';
import { dirname, isAbsolute, join, normalize, resolve } from 'node:path';
import { bareNamesIn } from '../../commands/programs/bare-names.js';
import { digestOf, digestOfText } from '../../input/changes/file-digest.js';
import { statsAt } from '../../input/changes/fingerprint.js';
import { findProgram } from '../../posix/processes/find-program.js';
import type { CommandParts } from './command-files.js';
import { isPythonFile } from './module-host.js';

const NAMED_FILES_MAX = 500;
/** As in `$NAME`, `${NAME}`, `env.NAME` and `getenv("NAME")`. */
const VARIABLE = /(?<=[$.{'"`])[A-Za-z_]\w*/g;
/**
 * These differ from shell to shell or from one batch job to the next, or have their own place in an identity.
 */
const SESSION_VARIABLE = new RegExp(
  String.raw`^(_|PATH|(OLD)?PWD|SHLVL|TERM|TMPDIR|HOSTNAME|LANG|LC_\w+|GANGSAW_\w+|` +
    String.raw`(SLURM_|PBS_|LSB_|CI_)?JOB_?ID|SLURMD_NODENAME|GITHUB_RUN_\w+)$`,
);
/** libc or an interpreter reads these for any program. */
// prettier-ignore
const IMPLIED_VARIABLES = [
  'TZ', 'PYTHONPATH', 'PYTHONHOME', 'PYENV_VERSION', 'NODE_PATH', 'PERL5LIB', 'RUBYLIB',
  'R_LIBS', 'CLASSPATH',
];
/** A string in a script. The second group is set where a mode for writing follows it. */
const STRING = /(?<=["'`])([\w.@+/-][\w.@+/ -]{0,255})(?=["'`](\s*,\s*(?:mode\s*=\s*)?["'][wax])?)/g;
const NO_FILE = /^\/(dev|proc|sys)\//;

/** The digests of the variables that are set, by what a message calls each. Their values may be secrets. */
export function variablesNamedIn({ texts }: CommandParts): Record<string, string> {
  const names = new Set(IMPLIED_VARIABLES);
  for (const { text } of texts) {
    for (const name of [...(text.match(VARIABLE) ?? []), ...bareNamesIn(text)]) names.add(name);
  }
  const set = [...names].filter((name) => Object.hasOwn(process.env, name) && !SESSION_VARIABLE.test(name));
  return Object.fromEntries(set.map((name) => [`the variable ${name}`, digestOfText(process.env[name]!)]));
}

/** Likewise for the programs that it runs, other than its own scripts. */
export function programsOf({ programs, files }: CommandParts): Record<string, string> {
  const scripts = new Set(files.map(({ path }) => path));
  const digests: Record<string, string> = {};
  for (const name of programs) {
    const file = findProgram(name);
    if (file === undefined || scripts.has(resolve(file))) continue;
    // The interpreters of two virtualenvs are links to one file, which goes by where it was found.
    digests[`the program ${name}`] = `${digestOf(file)} in ${realpathSync.native(dirname(file))}`;
  }
  return digests;
}

/** The existing files that an argument or a string names, and that nothing says the command writes. */
export function dataFilesNamedIn({ operands, texts, files, written }: CommandParts): string[] {
  const names = new Set(operands);
  const unread = new Set([...written, ...files.map(({ path }) => path)]);
  for (const { text, file } of texts) {
    for (const [, name = '', writingMode] of text.matchAll(STRING)) {
      if (writingMode) unread.add(resolve(name));
      names.add(name);
      if (file !== undefined && !isAbsolute(name)) names.add(join(dirname(file), name));
    }
  }
  const isData = (name: string): boolean =>
    !unread.has(resolve(name)) && !NO_FILE.test(name) && statsAt(name)?.isFile() === true;
  return [...new Set([...names].filter(isData).map(normalize))].slice(0, NAMED_FILES_MAX);
}

/** Whether its output may depend on its input's path, and on where a work lies in that. */
export function placeNamedIn({ texts }: CommandParts, isModule: boolean): { path: boolean; start: boolean } {
  const names = (pattern: RegExp): boolean => texts.some(({ text }) => pattern.test(text));
  // A Python module's function asks for the path by a parameter's name, and a JavaScript one has it in an
  // object.
  const takesPath = ({ text, file }: CommandParts['texts'][number]): boolean =>
    (isPythonFile(file ?? '') ? /\bdef \w+\([^)]*\bpath\b/ : /\.path\b|[{,]\s*path\s*[,:}]|\[['"]path/).test(
      text,
    );
  return {
    path: names(/GANGSAW_FILE|map_input_file/) || (isModule && texts.some(takesPath)),
    start: names(/GANGSAW_START|map_input_start|mapred\w*_(task|tip)_\w*(id|partition)/),
  };
}
