import { shellQuote } from '../../model/text.js';
import { namesOf, type CommandReference, type FlagReference } from './reference.js';

type Commands = readonly CommandReference[];

/** Each takes the main command first, and then the subcommands. */
export const COMPLETION_SCRIPTS = new Map([
  ['bash', bashScript],
  ['zsh', zshScript],
  ['fish', fishScript],
]);

function subcommandsOf(commands: Commands): Commands {
  return commands.filter(({ name }) => name !== '');
}

/** In a shell's `case`, the main command is what is left. */
function casesOf(commands: Commands, bodyOf: (command: CommandReference) => string): string {
  const mainLast = [...subcommandsOf(commands), ...commands.filter(({ name }) => name === '')];
  return mainLast.map((command) => `    ${command.name || '*'})\n${bodyOf(command)}\n      ;;`).join('\n');
}

function bashScript(commands: Commands): string {
  const names = subcommandsOf(commands).map(({ name }) => name);
  return `# Where nothing is offered, bash offers file names.
_gangsaw() {
  local word=\${COMP_WORDS[COMP_CWORD]} previous=\${COMP_WORDS[COMP_CWORD - 1]} flags words= index
  for ((index = 1; index < COMP_CWORD; index++)); do
    [[ \${COMP_WORDS[index]} == -- ]] || continue
    ((index == COMP_CWORD - 1)) && mapfile -t COMPREPLY < <(compgen -c -- "$word")
    return 0
  done
  case \${COMP_WORDS[1]} in
${casesOf(commands, bashCase)}
  esac
  if [[ $word == -* ]]; then
    mapfile -t COMPREPLY < <(compgen -W "$flags" -- "$word")
  elif ((COMP_CWORD == 1)); then
    mapfile -t COMPREPLY < <(compgen -W '${names.join(' ')}' -- "$word"; compgen -f -- "$word")
  else
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
  fi
}
complete -o default -o filenames -F _gangsaw gangsaw
`;
}

function bashCase({ flags, words }: CommandReference): string {
  const lines = [`flags='${flags.flatMap(namesOf).join(' ')}'`];
  if (words.length > 0) lines.push(`words='${words.join(' ')}'`);
  for (const { long, value } of flags) {
    if (value?.choices.length) lines.push(`[[ $previous != ${long} ]] || words='${value.choices.join(' ')}'`);
  }
  return lines.map((line) => `      ${line}`).join('\n');
}

function zshScript(commands: Commands): string {
  const subcommands = subcommandsOf(commands).map(({ name, summary }) => shellQuote(`${name}:${summary}`));
  return `#compdef gangsaw
_gangsaw() {
  local dashes=\${words[(i)--]}
  if ((dashes < CURRENT)); then
    shift $dashes words
    ((CURRENT -= dashes))
    _normal
    return
  fi
  if ((CURRENT == 2)); then
    local -a subcommands=(${subcommands.join(' ')})
    _describe command subcommands
  fi
  case \${words[2]} in
${casesOf(commands, zshCase)}
  esac
}
if [[ \${funcstack[1]} == _gangsaw ]]; then _gangsaw "$@"; else compdef _gangsaw gangsaw; fi
`;
}

function zshCase({ flags, words }: CommandReference): string {
  const operands = words.length > 0 ? `*:operand:(${words.join(' ')})` : '*:file:_files';
  const specs = [...flags.flatMap(zshSpecsOf), operands];
  return ['      _arguments', ...specs.map(shellQuote)].join(' \\\n        ');
}

function zshSpecsOf(flag: FlagReference): string[] {
  const { help, value } = flag;
  const description = `[${help.replace(/[[\]:\\]/g, '\\$&')}]`;
  if (!value) return namesOf(flag).map((name) => name + description);
  const otherValues = value.isPath ? '_files' : ' ';
  const action = value.choices.length > 0 ? `(${value.choices.join(' ')})` : otherValues;
  return namesOf(flag).map((name) => `${name}${description}:${value.name.replaceAll(':', '\\:')}:${action}`);
}

function fishScript(commands: Commands): string {
  const subcommands = subcommandsOf(commands);
  const lines = subcommands.map(
    ({ name, summary }) => `-n 'test (count (commandline -opc)) = 1' -a ${name} -d ${fishQuote(summary)}`,
  );
  for (const { name, flags, words } of commands) {
    const condition = `-n '__gangsaw_runs ${name || 'main'}'`;
    if (words.length > 0) lines.push(`${condition} -f -a '${words.join(' ')}'`);
    lines.push(...flags.map((flag) => `${condition} ${fishFlag(flag)}`));
  }
  return `function __gangsaw_runs
    set -l words (commandline -opc)
    set -l name main
    contains -- "$words[2]" ${subcommands.map(({ name }) => name).join(' ')}; and set name $words[2]
    test $name = $argv[1]; and not contains -- -- $words
end
${lines.map((line) => `complete -c gangsaw ${line}\n`).join('')}`;
}

function fishFlag({ short, long, help, value }: FlagReference): string {
  const words = [`-l ${long.slice(2)}`, `-d ${fishQuote(help)}`];
  if (short !== undefined) words.unshift(`-s ${short.slice(1)}`);
  if (value) words.push(value.isPath ? '-r' : '-x');
  if (value?.choices.length) words.push(`-a '${value.choices.join(' ')}'`);
  return words.join(' ');
}

function fishQuote(text: string): string {
  return `'${text.replace(/['\\]/g, '\\$&')}'`;
}
