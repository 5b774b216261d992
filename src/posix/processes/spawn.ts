import { constants } from 'node:os';
import { bytesOfText, hasRawBytes } from '../../model/text.js';
import { ERRNO, libc, systemError } from '../libc.js';

const SETPGROUP_SETSIGDEF_SETSIGMASK = 2 | 4 | 8;
/** Room for any libc's opaque spawn structures. */
const OPAQUE_BYTES = 1024;

const actions = Buffer.alloc(OPAQUE_BYTES);
const pid = new Int32Array(1);
let attributes: Buffer | undefined;

/** Starts a program as the leader of a new process group. `fds` maps its descriptors to ours. */
export function spawn(
  argv: readonly string[],
  env: readonly string[],
  fds: ReadonlyMap<number, number>,
): number {
  attributes ??= newAttributes();
  setActions(actions, fds);
  const run = (words: readonly string[]): number =>
    libc.spawnp(pid, words[0], actions, attributes, cStringsOf(words), cStringsOf(env));
  let error = run(argv);
  if (error === ERRNO.ENOEXEC) error = run(throughShell(argv));
  libc.actionsDestroy(actions);
  if (error !== 0) throw systemError('spawn', error);
  return pid[0]!;
}

/** As `spawn`, on Node's thread pool, since posix_spawn blocks until the child has called exec. */
export async function spawnAsync(
  argv: readonly string[],
  env: readonly string[],
  fds: ReadonlyMap<number, number>,
): Promise<number> {
  attributes ??= newAttributes();
  const ownActions = Buffer.alloc(OPAQUE_BYTES);
  const ownPid = Buffer.allocUnsafeSlow(4);
  setActions(ownActions, fds);
  const run = (words: readonly string[]): Promise<number> =>
    libc.spawnpAsync(ownPid, words[0], ownActions, attributes, cStringsOf(words), cStringsOf(env));
  let error = await run(argv);
  if (error === ERRNO.ENOEXEC) error = await run(throughShell(argv));
  libc.actionsDestroy(ownActions);
  if (error !== 0) throw systemError('spawn', error);
  return ownPid.readInt32LE();
}

/** koffi would encode a raw byte as U+FFFD. */
function cStringsOf(texts: readonly string[]): (string | Buffer | null)[] {
  return [...texts.map((text) => (hasRawBytes(text) ? bytesOfText(`${text}\0`) : text)), null];
}

function setActions(into: Buffer, fds: ReadonlyMap<number, number>): void {
  libc.actionsInit(into);
  for (const [target, fd] of fds) libc.actionsDup2(into, fd, target);
}

/** For a script with no #! line, which a shell would run itself. */
export function throughShell(argv: readonly string[]): string[] {
  return ['/bin/sh', '-c', 'exec "$0" "$@"', ...argv];
}

/** Returns whether the group has any process in it. Signal 0 checks that, and sends nothing. */
export function signalGroup(leader: number, signal: number): boolean {
  return libc.kill(-leader, signal) === 0;
}

/** Node ignores SIGPIPE and SIGXFSZ, and a child must not inherit that. It does inherit `nohup`'s SIGHUP. */
function newAttributes(): Buffer {
  const created = Buffer.alloc(OPAQUE_BYTES);
  const signals = Buffer.alloc(OPAQUE_BYTES);
  libc.attributesInit(created);
  libc.sigemptyset(signals);
  libc.attributesMask(created, signals);
  libc.sigfillset(signals);
  libc.sigdelset(signals, constants.signals.SIGHUP);
  libc.attributesDefault(created, signals);
  libc.attributesFlags(created, SETPGROUP_SETSIGDEF_SETSIGMASK);
  return created;
}
