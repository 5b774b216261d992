/** Each subcommand, with the line that --help, the manual page and the completions give it. */
export const SUBCOMMANDS = {
  check: 'see whether a command gives the same output split as whole',
  watch: 'run a command on each file that arrives in a directory',
  ps: 'list running managers and their workers',
  resize: "set a running manager's worker count",
  mapreduce: 'map, shuffle and reduce',
  flow: 'run a graph of jobs',
  agent: 'take works from a cluster',
  cluster: 'show or shut down a cluster',
  ocr: 'read the text in a list of images',
  report: 'show what a run did, from its events',
  completions: 'print a completion script for bash, zsh or fish',
  man: 'print the manual page',
};

export type SubcommandName = keyof typeof SUBCOMMANDS;

export function isSubcommand(word: string): word is SubcommandName {
  return Object.hasOwn(SUBCOMMANDS, word);
}
