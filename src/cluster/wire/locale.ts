import { spawnSync } from 'node:child_process';
import { GangsawError } from '../../model/errors.js';

type Environment = Readonly<Record<string, string>>;

/** A command's output can depend on these variables, so an agent runs it with the client's values. */
const LOCALE_VARIABLES = [
  'LANG',
  'LC_ALL',
  'LC_COLLATE',
  'LC_CTYPE',
  'LC_MESSAGES',
  'LC_MONETARY',
  'LC_NUMERIC',
  'LC_TIME',
];
/** The values that need nothing installed. The C library takes an empty variable to be unset. */
const BUILT_IN = ['', 'C', 'POSIX'];

const installedByLocale = new Map<string, boolean>();

/** The client's locale variables. A locale that the client lacks is C here, so it must be C on the agents. */
export function clientLocale(): Environment {
  const locale = localeIn(process.env);
  return isInstalled(locale) ? locale : { ...locale, LC_ALL: 'C' };
}

/**
 * On an agent that lacks the work's locale, a command would fall back to C, and sort or match differently.
 */
export function requireLocale(env: Environment, agentName: string): void {
  const locale = localeIn(env);
  if (isInstalled(locale)) return;
  throw new GangsawError(
    `agent ${agentName} lacks the locale ${namesIn(locale).join(' or ')}, so its output could differ; ` +
      'install the locale there, or run with one that every host has, as in LC_ALL=C',
  );
}

function localeIn(env: NodeJS.ProcessEnv): Environment {
  return Object.fromEntries(LOCALE_VARIABLES.map((name) => [name, env[name] ?? '']));
}

/** The locales named that have to be installed. LC_ALL overrides the other variables. */
function namesIn(locale: Environment): string[] {
  const values = locale.LC_ALL ? [locale.LC_ALL] : Object.values(locale);
  return [...new Set(values)].filter((value) => !BUILT_IN.includes(value));
}

/** `locale` complains on stderr of a locale that it cannot set. A host without that program is trusted. */
function isInstalled(locale: Environment): boolean {
  if (namesIn(locale).length === 0) return true;
  const key = JSON.stringify(locale);
  let installed = installedByLocale.get(key);
  if (installed === undefined) {
    const { PATH, LOCPATH } = process.env;
    const { error, stderr } = spawnSync('locale', { env: { PATH, LOCPATH, ...locale } });
    installed = error !== undefined || !stderr.includes('Cannot set LC_');
    installedByLocale.set(key, installed);
  }
  return installed;
}
