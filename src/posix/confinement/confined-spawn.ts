import { closeFd } from '../descriptor.js';
import { ERRNO, libc, systemError } from '../libc.js';
import { newAttributes } from '../spawn.js';
import { withConfinedThread, type Policy } from './confined-thread.js';
import { addressOf, cString, checked, nativeBytes } from './linux.js';
import type { Listener } from './listener.js';
import type { NativeThread, Service } from './native-thread.js';

const F_DUPFD_CLOEXEC = 1030;
const POINTER_BYTES = 8;
/** Room for any libc's opaque spawn structures. */
const OPAQUE_BYTES = 1024;

export interface ConfinedSpawn {
  readonly policy: Policy;
  readonly argv: readonly string[];
  readonly env: readonly string[];
  /** `fds[n]` becomes descriptor n. Where there is none, n is closed. */
  readonly fds: readonly (number | undefined)[];
  /** Default: this process's working directory. */
  readonly directory?: string;
  /** Takes the listener over. The new process makes a call that needs an answer before the spawn returns. */
  readonly onListener: (listener: Listener) => Service;
}

/** Starts a program as `spawn` does, but from a confined thread. */
export function spawnConfined({ policy, argv, env, fds, directory, onListener }: ConfinedSpawn): number {
  const actions = nativeBytes(OPAQUE_BYTES);
  const duplicates: number[] = [];
  libc.actionsInit(actions);
  try {
    for (const [target, fd] of fds.entries()) {
      if (fd === undefined) continue;
      // Above every target, so that no dup2 overwrites the source of a later one.
      const duplicate = checked('fcntl', libc.fcntl(fd, F_DUPFD_CLOEXEC, 'int', fds.length));
      duplicates.push(duplicate);
      libc.actionsDup2(actions, duplicate, target);
    }
    if (directory !== undefined) libc.actionsChdir(actions, directory);
    return withConfinedThread(policy, (thread, listener) =>
      spawnOn(thread, onListener(listener), { argv, env, actions }),
    );
  } finally {
    libc.actionsDestroy(actions);
    duplicates.forEach(closeFd);
  }
}

function spawnOn(
  thread: NativeThread,
  service: Service,
  { argv, env, actions }: Pick<ConfinedSpawn, 'argv' | 'env'> & { readonly actions: Buffer },
): number {
  const pid = nativeBytes(4);
  const attributes = newAttributes(nativeBytes(OPAQUE_BYTES));
  const run = (words: readonly string[]): number => {
    const args = [pid, cString(words[0] ?? ''), actions, attributes, cStrings(words), cStrings(env)];
    // glibc's child shares the thread's errno until it execs, so a failure's cause is left there.
    const error = thread.run([{ name: 'posix_spawnp', args }], service);
    return pid.readInt32LE() > 0 ? 0 : error || ERRNO.EINVAL;
  };
  let error = run(argv);
  // A script with no #! line, which a shell would run itself.
  if (error === ERRNO.ENOEXEC) error = run(['/bin/sh', '-c', 'exec "$0" "$@"', ...argv]);
  if (error !== 0) throw systemError('spawn', error);
  return pid.readInt32LE();
}

/** An array of C strings that ends with a null pointer. The strings lie behind it, in the same buffer. */
function cStrings(texts: readonly string[]): Buffer {
  const strings = Buffer.from(`${texts.join('\0')}\0`);
  let offset = POINTER_BYTES * (texts.length + 1);
  const array = nativeBytes(offset + strings.length);
  const address = addressOf(array);
  strings.copy(array, offset);
  texts.forEach((text, index) => {
    array.writeBigUInt64LE(address + BigInt(offset), POINTER_BYTES * index);
    offset += Buffer.byteLength(text) + 1;
  });
  return array;
}
