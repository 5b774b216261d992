// Other builds of Node than the one that runs the tests. They are npm packages, which are fetched once.
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from './box.js';
import { installInto } from './pack.js';

/** Where tests keep what they fetch. Git ignores it. */
export const CACHE = join(ROOT, '.cache');

/** The oldest Node that is supported, a later build with the same V8, and the later major versions. */
export const NODE_VERSIONS = ['20.19.0', '20.20.2', '22.24.0', '24.24.0'];

/** The path of that Node's program. */
export function fetchNode(version, architecture = process.arch) {
  const name = `node-linux-${architecture}`;
  const program = join(CACHE, `${name}-${version}`);
  if (existsSync(program)) return program;
  mkdirSync(CACHE, { recursive: true });
  const project = mkdtempSync(`${program}.`);
  try {
    // Only --force installs a package for another processor.
    installInto(project, `${name}@${version}`, '--ignore-scripts', '--force');
    renameSync(join(project, 'node_modules', name, 'bin/node'), program);
  } finally {
    rmSync(project, { recursive: true });
  }
  return program;
}
