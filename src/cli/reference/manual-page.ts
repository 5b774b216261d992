import { namesOf, type CommandReference, type FlagReference } from './reference.js';

/** gangsaw(1), in roff. `commands` has the main command first. */
export function manualPage(commands: readonly CommandReference[], version: string): string {
  const lines = [
    `.TH GANGSAW 1 "" "gangsaw ${version}" "User Commands"`,
    // Flags and paths are neither hyphenated nor spread out.
    '.nh',
    '.ad l',
    '.SH NAME',
    'gangsaw \\- run a command over a large file in parallel, with the output of the serial run',
    '.SH SYNOPSIS',
    ...commands.flatMap((command) => [synopsisOf(command), '.br']),
    ...commands.flatMap(sectionOf),
    '.SH SEE ALSO',
    "The package's docs folder has the whole manual, starting with start.md.",
  ];
  return `${lines.join('\n')}\n`;
}

function synopsisOf({ name, usage }: CommandReference): string {
  return `\\fB${`gangsaw ${name}`.trim()}\\fR ${escape(usage)}`;
}

function sectionOf({ name, about, flags, examples, closing }: CommandReference): string[] {
  const lines = [name === '' ? '.SH DESCRIPTION' : `.SH GANGSAW ${name.toUpperCase()}`];
  // A text that is laid out in columns must keep its lines.
  lines.push(...(about.includes('  ') ? verbatim(about) : [escape(about)]));
  lines.push('.PP', ...verbatim(examples));
  for (const group of new Set(flags.map((flag) => flag.group))) {
    lines.push(`.SS ${group.replace(/:$/, '')}`);
    lines.push(...flags.filter((flag) => flag.group === group).flatMap(entryOf));
  }
  return closing === undefined ? lines : [...lines, '.PP', ...verbatim(closing)];
}

function entryOf(flag: FlagReference): string[] {
  const names = namesOf(flag).map((name) => `\\fB${escape(name)}\\fR`);
  const value = flag.value ? ` \\fI${escape(flag.value.name.toUpperCase())}\\fR` : '';
  return ['.TP', names.join(', ') + value, escape(flag.help)];
}

function verbatim(text: string): string[] {
  return ['.nf', escape(text), '.fi'];
}

/** Keeps what a reader would copy as it is typed, and a line's start from being read as a request. */
function escape(text: string): string {
  return text
    .replaceAll('\\', '\\e')
    .replaceAll('-', '\\-')
    .replaceAll("'", '\\(aq')
    .replace(/^\./gm, '\\&.');
}
