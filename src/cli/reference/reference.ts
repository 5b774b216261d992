import { choicesOf, optionsOf, type Syntax } from '../flags.js';
import { SUBCOMMANDS, isSubcommand } from '../subcommands.js';

/** Gives the main command's syntax, and then each subcommand's. */
export type LoadSyntaxes = () => Promise<Syntax[]>;

export interface FlagReference {
  readonly short?: string;
  readonly long: string;
  readonly help: string;
  /** The heading that --help has it under. */
  readonly group: string;
  /** Unset for a flag that takes no value. */
  readonly value?: { readonly name: string; readonly choices: readonly string[]; readonly isPath: boolean };
}

/** One command, as the manual page and the completions need it. */
export interface CommandReference extends Pick<Syntax, 'usage' | 'about' | 'examples' | 'closing'> {
  /** Empty for the main command. */
  readonly name: string;
  readonly summary: string;
  readonly flags: readonly FlagReference[];
  /** The operands that it takes, where they are fixed words and not files. */
  readonly words: readonly string[];
}

const HELP: FlagReference = { short: '-h', long: '--help', help: 'show the help', group: 'Options:' };
const VERSION: FlagReference = {
  short: '-V',
  long: '--version',
  help: 'print the version',
  group: 'Options:',
};

export function referenceOf(syntax: Syntax): CommandReference {
  const { name = '', usage, about, examples, closing, words = [] } = syntax;
  const flags = optionsOf(syntax).map((option): FlagReference => {
    const valueName = /[<[](.*)[>\]]/.exec(option.flags)?.[1];
    return {
      short: option.short,
      long: option.long ?? '',
      help: option.description,
      group: option.helpGroupHeading ?? HELP.group,
      value:
        valueName === undefined
          ? undefined
          : { name: valueName, choices: choicesOf(option), isPath: /file|dir|path|page/.test(valueName) },
    };
  });
  flags.push(...(name === '' ? [HELP, VERSION] : [HELP]));
  const summary = isSubcommand(name) ? SUBCOMMANDS[name] : '';
  return { name, summary, usage, about, examples, closing, flags, words };
}

export function namesOf({ short, long }: FlagReference): string[] {
  return short === undefined ? [long] : [short, long];
}
