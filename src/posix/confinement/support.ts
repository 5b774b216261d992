import { existsSync, readFileSync, readlinkSync } from 'node:fs';
import { isShortage } from '../../model/errors.js';
import { IS_LINUX } from '../libc.js';
import { CAN_TRACE } from '../tracing/ptrace.js';
import { discard, startConfined, type Kernel } from './confined-process.js';
import { landlockAbi } from './landlock.js';
import { PROCEED } from './trap.js';

export type Support =
  | { readonly kind: 'supported'; readonly kernel: Kernel }
  | { readonly kind: 'unsupported'; readonly reason: string };

const YAMA_SCOPE = '/proc/sys/kernel/yama/ptrace_scope';

let known: Support | undefined;

/** Whether this system can confine a command, and how. It is found out by confining a process, once. */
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
  if (!IS_LINUX) throw new Error('it needs Linux');
  if (!CAN_TRACE) throw new Error('it needs arm64 or x86-64');
  if (!existsSync('/proc/self') || readlinkSync('/proc/self') !== String(process.pid))
    throw new Error('it needs /proc');
  if (!mayReadChildren()) throw new Error('kernel.yama.ptrace_scope forbids looking into a child');
  const bestFirst: Kernel[] = [
    ...[...new Set([landlockAbi(), 0])].map((abi): Kernel => ({ trap: 'listener', landlockAbi: abi })),
    // A traced command opens its temporary files in /tmp by itself, which Landlock would refuse.
    { trap: 'ptrace', landlockAbi: 0 },
  ];
  const supervisor = { answer: () => PROCEED, onFailedAnswer: () => {} };
  let refusal = '';
  for (const kernel of bestFirst) {
    try {
      discard(startConfined({ policy: { kernel }, supervisor }));
      return kernel;
    } catch (error) {
      if (isShortage(error)) throw error;
      refusal = (error as Error).message;
    }
  }
  throw new Error(`it needs seccomp filters, with user notifications or ptrace (${refusal})`);
}

function mayReadChildren(): boolean {
  const scope = existsSync(YAMA_SCOPE) ? Number(readFileSync(YAMA_SCOPE, 'latin1')) : 0;
  return scope <= (process.geteuid?.() === 0 ? 2 : 1);
}
