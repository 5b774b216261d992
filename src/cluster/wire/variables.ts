// Which of the client's variables its workers get on an agent.
import { bareNamesIn } from '../../commands/programs/bare-names.js';
import { shellScriptOf } from '../../commands/shell/shell-call.js';
import { usageError } from '../../model/errors.js';

type Variables = Record<string, string>;

/** An agent finds programs and their settings by these, or gangsaw sets them itself. */
const NEVER_SENT = /^(PATH|HOME|GANGSAW_.*)$/;
/** These describe the host or the process, so they travel only by --env. */
const OF_THE_HOST = /^(_|PWD|OLDPWD|SHLVL|TMPDIR|HOSTNAME|VIRTUAL_ENV|CONDA_PREFIX|CUDA_VISIBLE_DEVICES)$/;
const NAME = /[A-Za-z_]\w*/g;
/** A name where some language would read a variable: `$N`, `${N}`, `$((N))`, `"N"`, `env.N` or `$ENV{N}`. */
const NAME_IN_CODE = /(?<=[$"'{]|\(\( ?|\b(?:env|ENV)\.)[A-Za-z_]\w*/g;

/**
 * The client's variables whose names stand in the command's shell script. Any mention counts, since
 * `$((MIN))` and awk's `ENVIRON["MIN"]` read a variable as well as `$MIN` does.
 */
export function variablesNamedBy(argv: readonly string[]): Variables {
  return clientsValuesOf(shellScriptOf(argv)?.match(NAME) ?? []);
}

/** The client's variables that these texts, in any language, seem to read. */
export function variablesReadBy(texts: readonly string[]): Variables {
  const marked = texts.flatMap((text) => text.match(NAME_IN_CODE) ?? []);
  return clientsValuesOf([...marked, ...texts.flatMap(bareNamesIn)]);
}

/** Those of the variables that this process does not have. */
export function unsetHere(variables: Readonly<Variables>): Variables {
  return Object.fromEntries(Object.entries(variables).filter(([name]) => process.env[name] === undefined));
}

function clientsValuesOf(names: readonly string[]): Variables {
  const variables: Variables = {};
  for (const name of new Set(names)) {
    const value = Object.hasOwn(process.env, name) ? process.env[name] : undefined;
    if (value !== undefined && !NEVER_SENT.test(name) && !OF_THE_HOST.test(name)) variables[name] = value;
  }
  return variables;
}

/** Each setting of --env is `NAME=VALUE`, or `NAME` for the client's value. */
export function variablesGivenBy(settings: readonly string[]): Variables {
  const variables: Variables = {};
  for (const setting of settings) {
    const [, name, givenValue] = /^([A-Za-z_]\w*)(?:=([^\0]*))?$/.exec(setting) ?? [];
    if (name === undefined) throw usageError('--env takes NAME or NAME=VALUE');
    if (NEVER_SENT.test(name)) throw usageError(`--env cannot set ${name}: each agent keeps its own`);
    const value = givenValue ?? process.env[name];
    if (value === undefined) throw usageError(`--env ${name}: that variable is not set; give it a value`);
    variables[name] = value;
  }
  return variables;
}

/** The folder of the virtualenv or conda environment that is active in this process. */
export function activeVirtualenv(): string | undefined {
  return process.env.VIRTUAL_ENV || process.env.CONDA_PREFIX || undefined;
}
