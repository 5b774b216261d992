// The table and the filter for both architectures, checked without making any of the calls.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { constants } from 'node:os';
import { join } from 'node:path';
import t from 'tap';
import { firstArgumentIn } from '../../dist/lib/src/posix/confinement/bpf.js';
import { buildFilter } from '../../dist/lib/src/posix/confinement/filter.js';
import { CALL_LOOPS } from '../../dist/lib/src/posix/confinement/raw-process.js';
import {
  ARCHITECTURES,
  LAST_KNOWN_CALL,
  SYSTEM_CALLS,
} from '../../dist/lib/src/posix/confinement/system-calls.js';
import { callsIn, definesIn } from '../support/kernel-headers.js';

const ACTIONS = {
  0x7fff0000: 'allow',
  0x7fc00000: 'notify',
  0x7ff00000: 'trace',
  0x80000000: 'kill',
  0x50000: 'nothing',
};
for (const code of ['EPERM', 'ENOSYS', 'EAFNOSUPPORT']) ACTIONS[0x50000 + constants.errno[code]] = code;
const AUDIT_64BIT_LITTLE_ENDIAN = 0xc0000000;

/** Runs a classic BPF program on a struct seccomp_data. */
function evaluate(filter, audit, number, args) {
  const data = Buffer.alloc(64);
  data.writeUInt32LE(number, 0);
  data.writeUInt32LE(audit, 4);
  args.forEach((arg, index) => data.writeBigInt64LE(BigInt(arg), 16 + 8 * index));
  let accumulator = 0;
  for (let at = 0; ; at += 8) {
    const code = filter.readUInt16LE(at);
    const operand = filter.readUInt32LE(at + 4);
    const tests = {
      0x15: accumulator === operand,
      0x25: accumulator > operand,
      0x45: (accumulator & operand) !== 0,
    };
    if (code === 0x06) return ACTIONS[operand];
    if (code === 0x16) return accumulator;
    if (code === 0x04) accumulator = (accumulator + operand) >>> 0;
    else if (code === 0x44) accumulator |= operand;
    else if (code === 0x20) accumulator = data.readUInt32LE(operand);
    else if (code in tests) at += 8 * filter[at + (tests[code] ? 2 : 3)];
    else throw new Error(`unknown instruction ${code}`);
  }
}

for (const architecture of ['arm64', 'x64']) {
  const calls = callsIn(architecture);
  const flags = definesIn(architecture, 'asm-generic/fcntl.h', 'asm/fcntl.h');
  const machines = definesIn(architecture, 'linux/elf-em.h');
  const audit =
    AUDIT_64BIT_LITTLE_ENDIAN + (architecture === 'arm64' ? machines.EM_AARCH64 : machines.EM_X86_64);

  t.test(`${architecture}: the table agrees with the kernel's headers`, async (t) => {
    const names = Object.keys(SYSTEM_CALLS);
    const wrong = names.filter((name) => SYSTEM_CALLS[name][architecture] !== calls[name]);
    t.same(wrong, [], 'each call has its number, or none where the architecture lacks it');
    t.equal(calls.set_mempolicy_home_node, LAST_KNOWN_CALL, 'the last known call');
    t.equal(ARCHITECTURES[architecture].audit, audit, 'AUDIT_ARCH');
    t.equal(ARCHITECTURES[architecture].O_DIRECTORY, flags.O_DIRECTORY, 'O_DIRECTORY');
    t.equal(ARCHITECTURES[architecture].O_NOFOLLOW, flags.O_NOFOLLOW, 'O_NOFOLLOW');
  });

  t.test(`${architecture}: what the filter does with each call`, async (t) => {
    const filter = buildFilter({ architecture, landlockScopesSignals: true });
    const action = (name, ...args) => evaluate(filter, audit, calls[name], args);
    const each = (expected, names) => {
      for (const name of names.split(' ')) t.equal(action(name), expected, name);
    };
    each('allow', 'read write close execve getpid futex wait4 socketpair pipe2 clone newfstatat statx');
    each('EPERM', 'mount umount2 reboot sethostname setdomainname settimeofday clock_settime swapon swapoff');
    each('EPERM', 'init_module finit_module delete_module kexec_load bpf unshare setns chroot acct vhangup');
    each('ENOSYS', 'io_uring_setup openat2 clone3');
    each('notify', 'mkdirat unlinkat renameat renameat2 linkat symlinkat fchmodat truncate setsid setpgid');
    t.equal(action('openat', 0, 1, flags.O_RDONLY | flags.O_CLOEXEC), 'notify', 'opening for reading');
    t.equal(action('openat', 0, 1, flags.O_PATH), 'allow', 'opening only to name a file');
    t.equal(action('openat', 0, 1, flags.O_DIRECTORY), 'allow', 'opening a directory to list it');
    for (const flag of ['O_WRONLY', 'O_RDWR', 'O_CREAT', 'O_TRUNC'])
      t.equal(action('openat', 0, 1, flags[flag]), 'notify', `opening with ${flag}`);
    t.equal(action('kill', -1, 9), 'EPERM', 'signalling every process');
    t.equal(action('setpriority', 2, 0, 19), 'EPERM', "renicing all of a user's processes");
    t.equal(action('clone', 0x10000000), 'EPERM', 'a new user namespace');
    t.equal(action('socket', 17, 3, 0), 'EAFNOSUPPORT', 'a packet socket');
    t.equal(action('sendto', 3, 1, 1, 0, 0), 'allow', 'sending with no address');
    t.equal(action('sendto', 3, 1, 1, 0, 2 ** 32), 'notify', "an address whose pointer's low half is 0");
    t.equal(action('ioctl', 0, 0x5412), 'notify', 'TIOCSTI');
    t.equal(evaluate(filter, audit, LAST_KNOWN_CALL + 2, []), 'ENOSYS', 'a newer call: fchmodat2');
    t.equal(evaluate(filter, audit, 0x40000000 + calls.write, []), 'ENOSYS', 'an x32 call');
    t.equal(evaluate(filter, 0x40000003, 4, []), 'kill', 'an i386 call');
    t.equal(evaluate(filter, 0x40000028, 4, []), 'kill', 'a 32-bit Arm call');
    const unscoped = buildFilter({ architecture, landlockScopesSignals: false });
    t.equal(
      evaluate(unscoped, audit, calls.kill, [7, 9]),
      'notify',
      'a signal, where Landlock has no scopes',
    );
    const traced = buildFilter({ architecture, trap: 'ptrace' });
    for (const directory of [-100, 0, 32_767]) {
      const result = evaluate(traced, audit, calls.mkdirat, [directory]);
      t.equal(ACTIONS[result & ~0xffff], 'trace', 'without a listener, a tracer gets the call');
      t.equal(firstArgumentIn(result & 0xffff), directory, 'with its first argument');
    }
    t.equal(evaluate(traced, audit, calls.mkdirat, [32_768]), 'trace', 'unless that is too large');
    if (architecture !== 'x64') return;
    each('notify', 'creat rename mkdir rmdir link unlink symlink chmod mknod');
    each('notify', 'chown lchown utime utimes futimesat');
    each('EPERM', 'iopl ioperm');
    t.equal(action('open', 1, flags.O_DIRECTORY, 0o777), 'allow', 'open of a directory');
    t.equal(action('open', 1, flags.O_WRONLY), 'notify', 'open for writing');
  });
}

const ASSEMBLERS = { arm64: 'aarch64-linux-gnu', x64: 'x86_64-linux-gnu' };

for (const [architecture, lines] of Object.entries(CALL_LOOPS))
  t.test(`${architecture}: the machine code is what its listing assembles to`, async (t) => {
    const object = join(t.testdir(), 'loop');
    const input = lines.map(([, assembly]) => `${assembly}\n`).join('');
    execFileSync(`${ASSEMBLERS[architecture]}-as`, ['-o', object], { input });
    execFileSync(`${ASSEMBLERS[architecture]}-objcopy`, ['-O', 'binary', '-j', '.text', object]);
    t.equal(lines.map(([hex]) => hex).join(''), readFileSync(object, 'hex'));
  });
