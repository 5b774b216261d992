import { existsSync, readFileSync, readlinkSync } from 'node:fs';
import { isShortage } from '../../model/errors.js';
import { ERRNO, IS_LINUX } from '../libc.js';
import { withConfinedThread, type Kernel } from './confined-thread.js';
import { landlockAbi } from './landlock.js';
import { linux } from './linux.js';
import { isKnownArchitecture } from './system-calls.js';

export type Support =
  | { readonly kind: 'supported'; readonly kernel: Kernel }
  | { readonly kind: 'unsupported'; readonly reason: string };

const YAMA_SCOPE = '/proc/sys/kernel/yama/ptrace_scope';

let known: Support | undefined;

/** Whether this system can confine a command. It is found out by confining a thread, once. */
export function confinementSupport(): Support {
  try {
    known ??= { kind: 'supported', kernel: probe() };
    return known;
  } catch (error) {
    const support: Support = { kind: 'unsupported', reason: (error as Error).message };
    // A shortage of descriptors or processes may pass.
    if (!isShortage(error)) known = support;
    return support;
  }
}

function probe(): Kernel {
  const architecture = process.arch;
  if (!IS_LINUX) throw new Error('it needs Linux');
  if (!isKnownArchitecture(architecture)) throw new Error('it needs arm64 or x86-64');
  if (!linux.dlsym(null, 'gnu_get_libc_version')) throw new Error('it needs glibc');
  const kernel = { architecture, landlockAbi: landlockAbi() };
  if (kernel.landlockAbi < 1)
    throw new Error('it needs Landlock, which this kernel lacks or has switched off');
  if (!existsSync('/proc/self') || readlinkSync('/proc/self') !== String(process.pid))
    throw new Error('it needs /proc');
  if (!mayReadChildren()) throw new Error('kernel.yama.ptrace_scope forbids looking into a child');
  withConfinedThread({ kernel }, (thread, listener) => {
    listener.close();
    // Every refusal by the kernel is learnt this way, so it must be seen to work.
    if (thread.run([{ name: 'close', args: [-1] }]) !== ERRNO.EBADF)
      throw new Error("this libc hides a thread's errno");
  });
  return kernel;
}

function mayReadChildren(): boolean {
  const scope = existsSync(YAMA_SCOPE) ? Number(readFileSync(YAMA_SCOPE, 'latin1')) : 0;
  return scope <= (process.geteuid?.() === 0 ? 2 : 1);
}
