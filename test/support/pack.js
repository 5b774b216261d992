// The package as users get it.
import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from './box.js';

/** Runs npm in `folder`, and throws with what it printed if it fails. */
export function npm(folder, ...args) {
  execFileSync('npm', [...args, '--prefer-offline', '--no-audit', '--no-fund'], {
    cwd: folder,
    stdio: 'pipe',
  });
}

/** Builds and packs the working tree under `folder`, and returns the tarball's path. */
export function pack(folder) {
  // Packing builds, which must not happen in the checkout that other tests are using.
  const copy = join(folder, 'copy');
  mkdirSync(copy);
  const copyTree = `git ls-files -z --cached --others --exclude-standard |
    tar --null --ignore-failed-read -cT - | tar -xC "$0"`;
  execFileSync('sh', ['-c', copyTree, copy], { cwd: ROOT });
  symlinkSync(join(ROOT, 'node_modules'), join(copy, 'node_modules'));
  npm(copy, 'pack');
  const tarball = readdirSync(copy).find((name) => name.endsWith('.tgz'));
  return join(copy, tarball);
}

/** Makes `folder` a project, and gives `args` to `npm install` there. */
export function installInto(folder, ...args) {
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, 'package.json'), '{}');
  npm(folder, 'install', ...args);
}
