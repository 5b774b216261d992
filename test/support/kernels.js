// Prefixes for a command line, under which this kernel behaves as another one does.
import { execFileSync } from 'node:child_process';
import { constants } from 'node:os';
import { join } from 'node:path';
import { PYTHON } from './box.js';
import { callsIn } from './kernel-headers.js';

const { EINVAL, ENOSYS } = constants.errno;
const calls = callsIn(process.arch);
const NEW_LISTENER = 1 << 3;
const NOTIF_ADDFD = 0x40182103;
const [LOAD, RETURN, IF_EQUAL, IF_ANY_BIT] = [0x20, 0x06, 0x15, 0x45];

/** Takes seccomp(2)'s number, its flags and a filter, and runs the rest of its arguments under that. */
const UNDER_FILTER = `
import ctypes, json, struct, subprocess, sys
number, flags, steps = json.loads(sys.argv[1])
code = ctypes.create_string_buffer(b''.join(struct.pack('HBBI', *step) for step in steps))
libc = ctypes.CDLL(None)
assert libc.prctl(38, 1, 0, 0, 0) == 0
assert libc.syscall(number, 1, flags, struct.pack('QQ', len(steps), ctypes.addressof(code))) >= 0
sys.exit(subprocess.call(sys.argv[2:]))`;

/** Each rule fails a call: always, or where a test of its second argument passes. */
function underFilter(rules, flags = 0) {
  const steps = rules.flatMap(({ call, errno, test, operand }) => {
    const condition = test
      ? [
          [LOAD, 0, 0, 24],
          [test, 0, 1, operand],
        ]
      : [];
    return [
      [LOAD, 0, 0, 0],
      [IF_EQUAL, 0, condition.length + 1, calls[call]],
      ...condition,
      [RETURN, 0, 0, 0x50000 | errno],
    ];
  });
  const filter = [...steps, [RETURN, 0, 0, 0x7fff0000]];
  return [PYTHON, '-c', UNDER_FILTER, JSON.stringify([calls.seccomp, flags, filter])];
}

const absent = (call) => ({ call, errno: ENOSYS });

export const withoutCalls = (...names) => underFilter(names.map(absent));

/** A filter cannot see the rights in a ruleset, so this wraps libc's `syscall`. */
const UNSCOPED = `
#include <dlfcn.h>
#include <errno.h>
long syscall(long number, long a, long b, long c, long d, long e, long f) {
  long (*real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
  if (number != ${calls.landlock_create_ruleset}) return real(number, a, b, c, d, e, f);
  if (c == 1) return 6;
  if (b >= 24 && ((long *)a)[2] & 2) return errno = EINVAL, -1;
  return real(number, a, b, c, d, e, f);
}`;

/** RHEL 9's 5.14.0-603 to -643, which claim Landlock's ABI 6 and refuse to scope signals. */
export function withoutSignalScopes(box) {
  const library = join(box.root, 'unscoped.so');
  execFileSync('gcc', ['-D_GNU_SOURCE', '-shared', '-fPIC', '-xc', '-o', library, '-'], { input: UNSCOPED });
  return ['env', `LD_PRELOAD=${library}`];
}

export const KERNELS = {
  'no Landlock': withoutCalls('landlock_create_ruleset'),
  'a Landlock that cannot be entered': withoutCalls('landlock_restrict_self'),
  'Linux 4.18': underFilter([
    ...['landlock_create_ruleset', 'close_range', 'clone3', 'faccessat2', 'pidfd_open'].map(absent),
    { call: 'seccomp', errno: EINVAL, test: IF_ANY_BIT, operand: NEW_LISTENER },
  ]),
  'notifications without ADDFD': underFilter([
    { call: 'ioctl', errno: EINVAL, test: IF_EQUAL, operand: NOTIF_ADDFD },
  ]),
  'another notifier': underFilter([], NEW_LISTENER),
};
