// The seccomp filter: which calls are allowed, refused, made to do nothing, or passed to the manager.
//
// A signal can interrupt a call that waits for the manager, and dash does not retry a fork after EINTR.
// So forks are never passed on, and processes are counted by polling.
import { constants } from 'node:fs';
import { ERRNO } from '../libc.js';
import { ALLOW, NOTIFY, TRACE, compile, failWith, ifAnyBit, ifNull, ifOneOf, type Rule } from './bpf.js';
import { O_PATH } from './linux.js';
import {
  ARCHITECTURES,
  LAST_KNOWN_CALL,
  numberOf,
  type Architecture,
  type SystemCall,
} from './system-calls.js';
import type { TrapKind } from './trap.js';

/**
 * In an unused fourth argument, marks the calls that are made before the manager can answer: the message that
 * takes the listener to it, and the first exec.
 */
export const HANDOVER_MARK = 0x67736177;

const REFUSE = failWith(ERRNO.EPERM);
/** For a call that programs can do without, as on an older kernel. */
const ABSENT = failWith(ERRNO.ENOSYS);
const DO_NOTHING = failWith(0);

export const WRITING_FLAGS = constants.O_WRONLY | constants.O_RDWR | constants.O_CREAT | constants.O_TRUNC;
/** F_SETLK, F_SETLKW and their F_OFD_ forms. */
const LOCKING_FCNTLS = [6, 7, 37, 38];
/**
 * F_SETOWN and F_SETOWN_EX aim SIGIO at a process, F_SETLEASE blocks others, and F_SET_RW_HINT marks the
 * inode.
 */
const REFUSED_FCNTLS = [8, 15, 1024, 1036];
/** TCGETS, TCGETS2, TIOCGPGRP, TIOCGWINSZ, FIONREAD, FIONBIO, FIONCLEX and FIOCLEX. */
const HARMLESS_IOCTLS = [0x5401, 0x802c542a, 0x540f, 0x5413, 0x541b, 0x5421, 0x5450, 0x5451];
/** SIOCGIFNAME, and SIOCGIF followed by CONF, FLAGS, ADDR, BRDADDR, NETMASK, MTU, HWADDR and INDEX. */
const INTERFACE_QUERIES = [0x8910, 0x8912, 0x8913, 0x8915, 0x8919, 0x891b, 0x8921, 0x8927, 0x8933];
const CLONE_NEW_NAMESPACES = 0x7e020000;
const CLONE_PARENT = 0x8000;
const PR_SET_DUMPABLE = 4;
const PRIO_PROCESS = 0;
const IOPRIO_WHO_PROCESS = 1;
const NETLINK_ROUTE = 0;
const AT_EMPTY_PATH = 0x1000;
export const FAMILY = { unix: 1, ipv4: 2, ipv6: 10, netlink: 16 };

// prettier-ignore
const CHANGING_FILES: readonly SystemCall[] = [
  'creat', 'truncate', 'mkdir', 'mkdirat', 'mknod', 'mknodat', 'rmdir', 'unlink', 'unlinkat',
  'rename', 'renameat', 'renameat2', 'link', 'linkat', 'symlink', 'symlinkat', 'chmod', 'fchmod', 'fchmodat',
  'chown', 'fchown', 'lchown', 'fchownat', 'utime', 'utimes', 'futimesat', 'utimensat',
  'setxattr', 'lsetxattr', 'fsetxattr', 'removexattr', 'lremovexattr', 'fremovexattr',
];

// prettier-ignore
const LOOKING_AT_FILES: readonly SystemCall[] = [
  'open', 'openat', 'stat', 'lstat', 'access', 'faccessat', 'faccessat2', 'readlink', 'readlinkat',
  'getdents', 'getdents64', 'chdir', 'statfs', 'getxattr', 'lgetxattr', 'listxattr', 'llistxattr',
];

/** What these do lies in memory or behind a descriptor, where a filter cannot see it. */
const HIDING_FILES: readonly SystemCall[] = [
  'openat2',
  'io_uring_setup',
  'io_uring_enter',
  'io_uring_register',
];
const HIDING_PROCESSES: readonly SystemCall[] = ['clone3', 'pidfd_send_signal'];

// prettier-ignore
export const REFUSED: readonly SystemCall[] = [
  // Other processes.
  'ptrace', 'process_vm_writev', 'process_madvise', 'process_mrelease', 'pidfd_getfd', 'perf_event_open',
  // Objects that are shared, and that outlast their maker.
  'shmget', 'shmat', 'shmctl', 'semget', 'semop', 'semtimedop', 'semctl',
  'msgget', 'msgsnd', 'msgrcv', 'msgctl', 'mq_open', 'mq_unlink', 'add_key', 'request_key', 'keyctl',
  // The machine. Most of these also need a capability, which has been dropped.
  'mount', 'umount2', 'pivot_root', 'chroot', 'open_tree', 'move_mount', 'fsopen', 'fsconfig', 'fsmount',
  'fspick', 'mount_setattr', 'unshare', 'setns', 'open_by_handle_at', 'fanotify_init', 'quotactl',
  'quotactl_fd', 'swapon', 'swapoff', 'acct', 'reboot', 'kexec_load', 'kexec_file_load', 'init_module',
  'finit_module', 'delete_module', 'bpf', 'syslog', 'sethostname', 'setdomainname', 'settimeofday',
  'clock_settime', 'clock_adjtime', 'adjtimex', 'vhangup', 'iopl', 'ioperm',
];

/** The first argument of each of these is a process or a thread. */
export const SIGNALLING: readonly SystemCall[] = [
  'kill',
  'tkill',
  'tgkill',
  'rt_sigqueueinfo',
  'rt_tgsigqueueinfo',
];

/** The same, with 0 for the caller. */
// prettier-ignore
export const TUNING: readonly SystemCall[] = [
  'prlimit64', 'sched_setaffinity', 'sched_setattr', 'sched_setparam', 'sched_setscheduler',
  'migrate_pages', 'move_pages',
];

export interface FilterOptions {
  readonly architecture: Architecture;
  readonly trap: TrapKind;
  /** Where it does not, the manager checks each signal's target. */
  readonly landlockScopesSignals: boolean;
  /** Passes on the calls that only look at a path, too. */
  readonly seesOwnChanges: boolean;
  /** For a real work, of which only the files are confined. */
  readonly isWork?: boolean;
  /** For such a work that no trial has vouched for. */
  readonly isLead?: boolean;
}

type AddRule = (calls: readonly SystemCall[], rule: Rule) => void;

export function buildFilter(options: FilterOptions): Buffer {
  const { architecture, trap, seesOwnChanges, isWork } = options;
  const passOn = trap === 'ptrace' ? TRACE : NOTIFY;
  const rules = new Map<number, Rule>();
  const add: AddRule = (calls, rule) => {
    for (const call of calls) {
      const number = numberOf(call, architecture);
      if (number !== undefined) rules.set(number, rule);
    }
  };
  add(CHANGING_FILES, passOn);
  add(HIDING_FILES, ABSENT);
  add(['connect'], passOn);
  add(['sendto'], ifNull(4, ALLOW, passOn));
  // The manager could not read the memory of a process that is not dumpable.
  add(['prctl'], ifOneOf(0, [PR_SET_DUMPABLE], DO_NOTHING, ALLOW));
  if (isWork) addWorkRules(add, passOn);
  else addTrialRules(add, passOn, options);
  if (options.isLead) addLeadRules(add, passOn);
  if (seesOwnChanges) {
    add(LOOKING_AT_FILES, passOn);
    add(['execve'], ifOneOf(3, [HANDOVER_MARK], ALLOW, passOn));
    // With this flag they ask about a descriptor.
    add(['newfstatat'], ifAnyBit(3, AT_EMPTY_PATH, ALLOW, passOn));
    add(['statx'], ifAnyBit(2, AT_EMPTY_PATH, ALLOW, passOn));
  }
  // x32's calls have bit 30 set, so they count as unknown.
  const { audit } = ARCHITECTURES[architecture];
  return compile({ audit, lastKnownCall: LAST_KNOWN_CALL, unknownCall: ABSENT, rules });
}

function addWorkRules(add: AddRule, passOn: Rule): void {
  add(['open'], ifAnyBit(1, WRITING_FLAGS, passOn, ALLOW));
  add(['openat'], ifAnyBit(2, WRITING_FLAGS, passOn, ALLOW));
  add(['flock'], passOn);
}

/** Threads signal each other all the time, so `tgkill` is left out. */
function addLeadRules(add: AddRule, passOn: Rule): void {
  add(['kill', 'rt_sigqueueinfo', 'bind', 'listen', 'sendmmsg', ...REFUSED], passOn);
  add(['sendmsg'], ifOneOf(3, [HANDOVER_MARK], ALLOW, passOn));
  add(['pidfd_send_signal'], ABSENT);
}

function addTrialRules(
  add: AddRule,
  passOn: Rule,
  { architecture, landlockScopesSignals }: FilterOptions,
): void {
  const signalRule = landlockScopesSignals ? ALLOW : passOn;
  const onlyRouting = ifOneOf(2, [NETLINK_ROUTE], ALLOW, failWith(ERRNO.EPROTONOSUPPORT));
  const otherFamilies = ifOneOf(0, [FAMILY.netlink], onlyRouting, failWith(ERRNO.EAFNOSUPPORT));

  add(['open'], openRule(1, architecture, passOn));
  add(['openat'], openRule(2, architecture, passOn));
  add(['fcntl'], ifOneOf(1, LOCKING_FCNTLS, DO_NOTHING, ifOneOf(1, REFUSED_FCNTLS, REFUSE, ALLOW)));
  add(['ioctl'], ifOneOf(1, [...HARMLESS_IOCTLS, ...INTERFACE_QUERIES], ALLOW, passOn));
  add(['socket'], ifOneOf(0, [FAMILY.unix, FAMILY.ipv4, FAMILY.ipv6], ALLOW, otherFamilies));
  add(['sendmsg'], ifOneOf(3, [HANDOVER_MARK], ALLOW, passOn));
  add(['clone'], ifAnyBit(0, CLONE_NEW_NAMESPACES | CLONE_PARENT, REFUSE, ALLOW));
  add(['setpriority'], ifOneOf(0, [PRIO_PROCESS], ifOneOf(1, [0], ALLOW, passOn), REFUSE));
  add(['ioprio_set'], ifOneOf(0, [IOPRIO_WHO_PROCESS], ifOneOf(1, [0], ALLOW, passOn), REFUSE));
  add(SIGNALLING, ifOneOf(0, [-1], REFUSE, signalRule));
  add(TUNING, ifOneOf(0, [0], ALLOW, passOn));
  add(['bind', 'listen', 'sendmmsg', 'setsid', 'setpgid'], passOn);
  add(['flock'], DO_NOTHING);
  add(HIDING_PROCESSES, ABSENT);
  add(REFUSED, REFUSE);
}

/**
 * Any path may lead to a FIFO, so an open for reading is passed on too, unless its flags rule that out.
 * `mkdir -p` opens each directory that it has made with O_DIRECTORY and O_NOFOLLOW, and must find it.
 */
function openRule(flagsArgument: number, architecture: Architecture, passOn: Rule): Rule {
  const { O_DIRECTORY, O_NOFOLLOW } = ARCHITECTURES[architecture];
  const directory = ifAnyBit(flagsArgument, O_NOFOLLOW, passOn, ALLOW);
  const other = ifAnyBit(flagsArgument, O_PATH, ALLOW, passOn);
  const reading = ifAnyBit(flagsArgument, O_DIRECTORY, directory, other);
  return ifAnyBit(flagsArgument, WRITING_FLAGS, passOn, reading);
}
