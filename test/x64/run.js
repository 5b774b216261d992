// Runs test files on x86-64, against a package that is built and packed on this host.
// Usage: node test/x64/run.js FILE...
import { execFileSync, spawnSync } from 'node:child_process';
import { cpSync, existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { shellQuote } from '../../dist/lib/src/model/text.js';
import { ROOT } from '../support/box.js';
import { NODE_VERSIONS, fetchNode } from '../support/nodes.js';
import { installInto, pack } from '../support/pack.js';
import { debianSystem } from './system.js';

const PACKAGE = 'app/node_modules/gangsaw';
/** What tests use of the checkout, which the tarball lacks. */
const TEST_FOLDERS = ['test', 'fixtures'];
const TEST_LIBRARIES = ['tap', 'fast-check'];
/** By how much the tests' time-outs are stretched under emulation. */
const EMULATED_TIME_FACTOR = 20;

/** Installs the tarball for x86-64 under `root`, and puts the tests beside its dist/. */
function installPackage(tarball, root) {
  const { packages } = JSON.parse(readFileSync(join(ROOT, 'package-lock.json'), 'utf8'));
  const libraries = TEST_LIBRARIES.map((name) => `${name}@${packages[`node_modules/${name}`].version}`);
  installInto(join(root, 'app'), tarball, ...libraries, '--cpu=x64', '--os=linux', '--ignore-scripts');
  for (const folder of TEST_FOLDERS)
    cpSync(join(ROOT, folder), join(root, PACKAGE, folder), { recursive: true });
}

/** A script that runs the files one after another, from the package's folder, and names those that fail. */
function commandFor(files) {
  return `failed=
    for file in ${files.map(shellQuote).join(' ')}; do
      echo "# $file on $(uname -m), Linux $(uname -r), Node $(node --version)"
      node "$file" || failed="$failed $file"
    done
    echo "# Failed files:\${failed:- none}"
    [ -z "$failed" ]`;
}

function runNatively(root, command) {
  return spawnSync('bash', ['-c', command], { cwd: join(root, PACKAGE), stdio: 'inherit' }).status === 0;
}

function runEmulated(root, command, scratch) {
  const { kernel, initramfs } = debianSystem();
  cpSync(fetchNode(NODE_VERSIONS[0], 'x64'), join(root, 'usr/local/bin/node'));
  writeFileSync(join(root, 'init'), readFileSync(new URL('init.sh', import.meta.url)), { mode: 0o755 });
  const script = [`cd /${PACKAGE}`, `export TEST_TIME_FACTOR=${EMULATED_TIME_FACTOR}`];
  if (process.env.TAP_GREP) script.push(`export TAP_GREP=${shellQuote(process.env.TAP_GREP)}`);
  writeFileSync(join(root, 'command'), [...script, command].join('\n'));

  // Linux unpacks archives that are joined end to end, one over the other.
  const image = join(scratch, 'initramfs');
  const archive = 'find . | cpio --quiet --create --format=newc --owner=0:0 | cat "$0" - >"$1"';
  execFileSync('bash', ['-o', 'pipefail', '-c', `chmod -R a+rX . && ${archive}`, initramfs, image], {
    cwd: root,
  });

  const statusFile = join(scratch, 'status');
  const machine = [
    ['-nodefaults', '-no-reboot'],
    ['-display', 'none'],
    ['-nic', 'none'],
    ['-cpu', 'Nehalem'],
    ['-smp', '1'],
    ['-m', '6G'],
    ['-kernel', kernel],
    ['-initrd', image],
    ['-append', 'console=ttyS0 quiet panic=-1'],
    ['-serial', 'stdio'],
    ['-serial', `file:${statusFile}`],
  ];
  execFileSync('qemu-system-x86_64', machine.flat(), { stdio: ['ignore', 'inherit', 'inherit'] });
  // A machine that crashed has written no status.
  return readFileSync(statusFile, 'utf8').trim() === '0';
}

const files = process.argv.slice(2);
const missing = files.filter((file) => !existsSync(join(ROOT, file)));
if (files.length === 0 || missing.length > 0) {
  console.error(
    missing.length > 0 ? `No such test file: ${missing.join(', ')}` : 'Name the test files to run.',
  );
  process.exit(2);
}

const scratch = mkdtempSync(join(tmpdir(), 'gs-x64-'));
// With a listener, Ctrl-C ends only the child that is being waited for. That fails the run, which cleans up.
process.on('SIGINT', () => {});
try {
  const root = join(scratch, 'root');
  installPackage(pack(scratch), root);
  const run = process.arch === 'x64' ? runNatively : runEmulated;
  process.exitCode = run(root, commandFor(files), scratch) ? 0 : 1;
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
