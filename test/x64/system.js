// A small Debian for amd64, as a kernel and an initramfs. Building it needs no root, and runs no x86 code.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { CACHE } from '../support/nodes.js';

const RECIPE = fileURLToPath(new URL('build-system.sh', import.meta.url));
const PREFIX = 'x64-system-';

/** The paths of the kernel and the initramfs. They are built again when their recipe changes. */
export function debianSystem() {
  const digest = createHash('sha256').update(readFileSync(RECIPE)).digest('hex');
  const folder = join(CACHE, PREFIX + digest.slice(0, 12));
  if (!existsSync(folder)) build(folder);
  return { kernel: join(folder, 'kernel'), initramfs: join(folder, 'system.cpio') };
}

function build(folder) {
  console.log('Building the x86-64 system, which is kept in .cache/');
  const partial = `${folder}.partial`;
  mkdirSync(CACHE, { recursive: true });
  for (const name of readdirSync(CACHE))
    if (name.startsWith(PREFIX)) rmSync(join(CACHE, name), { recursive: true });
  mkdirSync(partial);
  execFileSync('bash', [RECIPE], { cwd: partial, stdio: 'inherit' });
  renameSync(partial, folder);
}
