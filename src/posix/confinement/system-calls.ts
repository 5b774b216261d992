/** As `process.arch` names them. */
export type Architecture = 'arm64' | 'x64';

/** What else differs between architectures: the AUDIT_ARCH_ value, two flags of open(2), and struct stat. */
export const ARCHITECTURES = {
  arm64: { audit: 0xc00000b7, O_DIRECTORY: 0o40000, O_NOFOLLOW: 0o100000, statBytes: 128 },
  x64: { audit: 0xc000003e, O_DIRECTORY: 0o200000, O_NOFOLLOW: 0o400000, statBytes: 144 },
} as const;

/**
 * The last call of Linux 6.1. The filter was written against every call up to it, and allows none after it.
 */
export const LAST_KNOWN_CALL = 450;

/** The calls that the confinement makes or has a rule for. arm64 lacks those that an `at` form replaced. */
export const SYSTEM_CALLS = {
  open: { x64: 2 },
  creat: { x64: 85 },
  openat: { arm64: 56, x64: 257 },
  openat2: { arm64: 437, x64: 437 },
  truncate: { arm64: 45, x64: 76 },
  mkdir: { x64: 83 },
  mkdirat: { arm64: 34, x64: 258 },
  mknod: { x64: 133 },
  mknodat: { arm64: 33, x64: 259 },
  rmdir: { x64: 84 },
  unlink: { x64: 87 },
  unlinkat: { arm64: 35, x64: 263 },
  rename: { x64: 82 },
  renameat: { arm64: 38, x64: 264 },
  renameat2: { arm64: 276, x64: 316 },
  link: { x64: 86 },
  linkat: { arm64: 37, x64: 265 },
  symlink: { x64: 88 },
  symlinkat: { arm64: 36, x64: 266 },
  chmod: { x64: 90 },
  fchmod: { arm64: 52, x64: 91 },
  fchmodat: { arm64: 53, x64: 268 },
  stat: { x64: 4 },
  lstat: { x64: 6 },
  newfstatat: { arm64: 79, x64: 262 },
  statx: { arm64: 291, x64: 332 },
  access: { x64: 21 },
  faccessat: { arm64: 48, x64: 269 },
  faccessat2: { arm64: 439, x64: 439 },
  readlink: { x64: 89 },
  readlinkat: { arm64: 78, x64: 267 },
  chown: { x64: 92 },
  fchown: { arm64: 55, x64: 93 },
  lchown: { x64: 94 },
  fchownat: { arm64: 54, x64: 260 },
  utime: { x64: 132 },
  utimes: { x64: 235 },
  futimesat: { x64: 261 },
  utimensat: { arm64: 88, x64: 280 },
  setxattr: { arm64: 5, x64: 188 },
  lsetxattr: { arm64: 6, x64: 189 },
  fsetxattr: { arm64: 7, x64: 190 },
  removexattr: { arm64: 14, x64: 197 },
  lremovexattr: { arm64: 15, x64: 198 },
  fremovexattr: { arm64: 16, x64: 199 },
  flock: { arm64: 32, x64: 73 },
  fcntl: { arm64: 25, x64: 72 },
  ioctl: { arm64: 29, x64: 16 },
  socket: { arm64: 198, x64: 41 },
  connect: { arm64: 203, x64: 42 },
  bind: { arm64: 200, x64: 49 },
  listen: { arm64: 201, x64: 50 },
  sendto: { arm64: 206, x64: 44 },
  sendmsg: { arm64: 211, x64: 46 },
  sendmmsg: { arm64: 269, x64: 307 },
  clone: { arm64: 220, x64: 56 },
  clone3: { arm64: 435, x64: 435 },
  exit: { arm64: 93, x64: 60 },
  setsid: { arm64: 157, x64: 112 },
  setpgid: { arm64: 154, x64: 109 },
  kill: { arm64: 129, x64: 62 },
  tkill: { arm64: 130, x64: 200 },
  tgkill: { arm64: 131, x64: 234 },
  rt_sigqueueinfo: { arm64: 138, x64: 129 },
  rt_tgsigqueueinfo: { arm64: 240, x64: 297 },
  pidfd_send_signal: { arm64: 424, x64: 424 },
  pidfd_getfd: { arm64: 438, x64: 438 },
  ptrace: { arm64: 117, x64: 101 },
  process_vm_writev: { arm64: 271, x64: 311 },
  process_madvise: { arm64: 440, x64: 440 },
  process_mrelease: { arm64: 448, x64: 448 },
  prlimit64: { arm64: 261, x64: 302 },
  setpriority: { arm64: 140, x64: 141 },
  ioprio_set: { arm64: 30, x64: 251 },
  sched_setaffinity: { arm64: 122, x64: 203 },
  sched_setattr: { arm64: 274, x64: 314 },
  sched_setparam: { arm64: 118, x64: 142 },
  sched_setscheduler: { arm64: 119, x64: 144 },
  migrate_pages: { arm64: 238, x64: 256 },
  move_pages: { arm64: 239, x64: 279 },
  perf_event_open: { arm64: 241, x64: 298 },
  shmget: { arm64: 194, x64: 29 },
  shmat: { arm64: 196, x64: 30 },
  shmctl: { arm64: 195, x64: 31 },
  semget: { arm64: 190, x64: 64 },
  semop: { arm64: 193, x64: 65 },
  semtimedop: { arm64: 192, x64: 220 },
  semctl: { arm64: 191, x64: 66 },
  msgget: { arm64: 186, x64: 68 },
  msgsnd: { arm64: 189, x64: 69 },
  msgrcv: { arm64: 188, x64: 70 },
  msgctl: { arm64: 187, x64: 71 },
  mq_open: { arm64: 180, x64: 240 },
  mq_unlink: { arm64: 181, x64: 241 },
  add_key: { arm64: 217, x64: 248 },
  request_key: { arm64: 218, x64: 249 },
  keyctl: { arm64: 219, x64: 250 },
  io_uring_setup: { arm64: 425, x64: 425 },
  io_uring_enter: { arm64: 426, x64: 426 },
  io_uring_register: { arm64: 427, x64: 427 },
  mount: { arm64: 40, x64: 165 },
  umount2: { arm64: 39, x64: 166 },
  pivot_root: { arm64: 41, x64: 155 },
  chroot: { arm64: 51, x64: 161 },
  open_tree: { arm64: 428, x64: 428 },
  move_mount: { arm64: 429, x64: 429 },
  fsopen: { arm64: 430, x64: 430 },
  fsconfig: { arm64: 431, x64: 431 },
  fsmount: { arm64: 432, x64: 432 },
  fspick: { arm64: 433, x64: 433 },
  mount_setattr: { arm64: 442, x64: 442 },
  unshare: { arm64: 97, x64: 272 },
  setns: { arm64: 268, x64: 308 },
  open_by_handle_at: { arm64: 265, x64: 304 },
  fanotify_init: { arm64: 262, x64: 300 },
  quotactl: { arm64: 60, x64: 179 },
  quotactl_fd: { arm64: 443, x64: 443 },
  swapon: { arm64: 224, x64: 167 },
  swapoff: { arm64: 225, x64: 168 },
  acct: { arm64: 89, x64: 163 },
  reboot: { arm64: 142, x64: 169 },
  kexec_load: { arm64: 104, x64: 246 },
  kexec_file_load: { arm64: 294, x64: 320 },
  init_module: { arm64: 105, x64: 175 },
  finit_module: { arm64: 273, x64: 313 },
  delete_module: { arm64: 106, x64: 176 },
  bpf: { arm64: 280, x64: 321 },
  syslog: { arm64: 116, x64: 103 },
  sethostname: { arm64: 161, x64: 170 },
  setdomainname: { arm64: 162, x64: 171 },
  settimeofday: { arm64: 170, x64: 164 },
  clock_settime: { arm64: 112, x64: 227 },
  clock_adjtime: { arm64: 266, x64: 305 },
  adjtimex: { arm64: 171, x64: 159 },
  vhangup: { arm64: 58, x64: 153 },
  iopl: { x64: 172 },
  ioperm: { x64: 173 },
  prctl: { arm64: 167, x64: 157 },
  capget: { arm64: 90, x64: 125 },
  capset: { arm64: 91, x64: 126 },
  seccomp: { arm64: 277, x64: 317 },
  close_range: { arm64: 436, x64: 436 },
  landlock_create_ruleset: { arm64: 444, x64: 444 },
  landlock_add_rule: { arm64: 445, x64: 445 },
  landlock_restrict_self: { arm64: 446, x64: 446 },
} satisfies Record<string, Numbers>;

export type SystemCall = keyof typeof SYSTEM_CALLS;

type Numbers = Partial<Record<Architecture, number>>;

export function isKnownArchitecture(name: string): name is Architecture {
  return Object.hasOwn(ARCHITECTURES, name);
}

export function numberOf(call: SystemCall, architecture: string = process.arch): number | undefined {
  const numbers: Partial<Record<string, number>> = SYSTEM_CALLS[call];
  return numbers[architecture];
}

let callsByNumber: Map<number | undefined, SystemCall> | undefined;

/** The name of a call on this architecture. */
export function callNumbered(number: number): SystemCall | undefined {
  callsByNumber ??= new Map(
    (Object.keys(SYSTEM_CALLS) as SystemCall[]).map((call) => [numberOf(call), call]),
  );
  return callsByNumber.get(number);
}
