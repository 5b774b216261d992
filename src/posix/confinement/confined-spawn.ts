import { bytesOfText } from '../../model/text.js';
import { closeFd, duplicateFrom } from '../descriptor.js';
import { ERRNO, addressOf, systemError } from '../libc.js';
import { findProgram } from '../processes/find-program.js';
import { throughShell } from '../processes/spawn.js';
import { startConfined, type ConfinedProcess, type ProcessOptions } from './confined-process.js';
import { HANDOVER_MARK } from './filter.js';
import { KERNEL_SIGSET_BYTES, SIG_SETMASK, cString, nativeBytes } from './linux.js';
import type { RawCall } from './raw-process.js';
import type { Request } from './request.js';
import type { Answer } from './trap.js';

const POINTER_BYTES = 8;

export interface ConfinedSpawn extends Pick<ProcessOptions, 'policy' | 'onCreated' | 'supervisor'> {
  readonly argv: readonly string[];
  readonly env: readonly string[];
  /** Maps the program's descriptors to ours. In a trial it has no others. */
  readonly fds: ReadonlyMap<number, number>;
  /** Is shown each call before the supervisor answers it. */
  readonly observe?: (request: Request) => void;
}

/** What a confinement's `spawn` takes. */
export type SpawnArguments = [
  argv: ConfinedSpawn['argv'],
  env: ConfinedSpawn['env'],
  fds: ConfinedSpawn['fds'],
  observe?: ConfinedSpawn['observe'],
];

/** Starts a program as `spawn` does, but confined. */
export function spawnConfined({ argv, env, fds, observe, ...options }: ConfinedSpawn): ConfinedProcess {
  const [name = ''] = argv;
  // Of a path, the kernel says why it cannot be run.
  const program = name.includes('/') ? name : findProgram(name);
  if (program === undefined) throw systemError('spawn', ERRNO.ENOENT);
  const descriptorsReplaced = Math.max(...fds.keys()) + 1;
  const duplicates = new Map<number, number>();
  try {
    // Above every target, so that no dup3 overwrites the source of a later one.
    for (const [target, fd] of fds) duplicates.set(target, duplicateFrom(fd, descriptorsReplaced));
    const environment = cStrings(env);
    const shellArgv = throughShell(argv);
    const exec = (path: string, words: readonly string[]): RawCall => ({
      call: 'execve',
      args: [cString(path), cStrings(words), environment, HANDOVER_MARK],
    });
    const lastCalls: RawCall[] = [
      ...[...duplicates].map(([target, fd]): RawCall => ({ call: 'dup3', args: [fd, target, 0] })),
      {
        call: 'rt_sigprocmask',
        args: [SIG_SETMASK, nativeBytes(KERNEL_SIGSET_BYTES), 0, KERNEL_SIGSET_BYTES],
      },
      { ...exec(program, argv), tolerates: ERRNO.ENOEXEC },
      exec(shellArgv[0] ?? '', shellArgv),
    ];
    const answer = (request: Request): Answer => {
      observe?.(request);
      return options.supervisor.answer(request);
    };
    const supervisor = { ...options.supervisor, answer };
    return startConfined({ ...options, supervisor, lastCalls, descriptorsReplaced });
  } catch (error) {
    const { syscall, errno = 0 } = error as NodeJS.ErrnoException;
    throw syscall === 'execve' ? systemError('spawn', -errno) : error;
  } finally {
    duplicates.forEach((fd) => closeFd(fd));
  }
}

/** An array of C strings that ends with a null pointer. The strings lie behind it, in the same buffer. */
function cStrings(texts: readonly string[]): Buffer {
  const strings = bytesOfText(`${texts.join('\0')}\0`);
  let offset = POINTER_BYTES * (texts.length + 1);
  const array = nativeBytes(offset + strings.length);
  const address = addressOf(array);
  strings.copy(array, offset);
  texts.forEach((text, index) => {
    array.writeBigUInt64LE(address + BigInt(offset), POINTER_BYTES * index);
    offset += bytesOfText(text).length + 1;
  });
  return array;
}
