import { GANGSAW } from './box.js';

/** Runs gangsaw with a file system of this size as its TMPDIR. A user namespace lets any user mount one. */
export function runWithSmallTmpdir(box, sizeKiB, args) {
  const mountAndRun = `mount -t tmpfs -o size=${sizeKiB}k tmpfs "$TMPDIR" && exec "$@"`;
  const command = ['sh', '-c', mountAndRun, 'sh', process.execPath, GANGSAW, ...args];
  return box.spawn('unshare', ['--map-root-user', '--mount', ...command]).finish();
}
