// The tools of systems that have no GNU coreutils: busybox, as on Alpine, and uutils, as on new Ubuntus.
import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { lines } from './box.js';

/** Where Debian's rust-coreutils keeps a link for each of its tools. */
const UUTILS = '/usr/lib/cargo/bin/coreutils';

/** For each set, its tools' names and the programs that they lead to. */
const TOOLS = {
  busybox() {
    const program = execFileSync('sh', ['-c', 'command -v busybox'], { encoding: 'utf8' }).trim();
    const names = lines(execFileSync(program, ['--list'], { encoding: 'utf8' }));
    return names.map((name) => [name, program]);
  },
  uutils() {
    return readdirSync(UUTILS).map((name) => [name, join(UUTILS, name)]);
  },
};

export const TOOL_SETS = Object.keys(TOOLS);

/**
 * Puts one of `TOOL_SETS` first on the sandbox's PATH, for gangsaw and for the serial run alike. With `only`,
 * just the tools of those names. Returns the folder that holds them.
 */
export function useTools(box, set, only) {
  const folder = join(box.root, set);
  mkdirSync(folder);
  for (const [name, program] of TOOLS[set]())
    if (!only || only.includes(name)) symlinkSync(program, join(folder, name));
  box.env.PATH = `${folder}:${box.env.PATH}`;
  return folder;
}
