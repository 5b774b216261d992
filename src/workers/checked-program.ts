import { basename } from 'node:path';
import { programIndexOf } from '../commands/wrappers.js';
import type { Program } from '../model/worker.js';
import { isShellScript, scriptReader } from './script-reader.js';

/**
 * The program with checks in its shell script, if it runs one.
 * The result holds only on this host, whose script files were read.
 */
export async function withChecks<Given extends Program>(program: Given): Promise<Given> {
  const { argv, shipped, topLevel, directory } = program;
  if (shipped || program.checks || !mayRunShellScript(argv, directory)) return program;
  const { checkedCommand } = await import('../commands/checks/checked-command.js');
  return { ...program, ...checkedCommand(argv, { topLevel, readScript: scriptReader(directory) }) };
}

/** Spares other commands the loading of the parser. */
export function mayRunShellScript(argv: readonly string[], directory?: string): boolean {
  const namesShell = argv.some((word) => /^(ba|da|a|k|z)?sh$/.test(basename(word)));
  return namesShell || isShellScript(argv[programIndexOf(argv)] ?? '', directory);
}
