/** What Linux's /proc tells of a process. Each function gives nothing for one that has gone. */
import { readdirSync, readSync, readlinkSync } from 'node:fs';
import { KiB } from '../../model/limits.js';
import { tryFile } from '../files/try-file.js';

const PF_EXITING = 0x4;
/** Fields of /proc/PID/stat, counted from the one after the name. */
const STAT = { state: 0, parent: 1, group: 2, flags: 6, times: 11, ignoredSignals: 30, exitStatus: 49 };
/** USER_HZ is 100 on both architectures. */
const MS_PER_TICK = 10;
const AT_SECURE = 23n;

const scratch = Buffer.allocUnsafeSlow(128 * KiB);

export interface ProcessStat {
  readonly name: string;
  readonly isZombie: boolean;
  readonly parent: number;
  readonly group: number;
  readonly ignoredSignals: number;
  /** With that of the children that it has waited for. */
  readonly cpuMs: number;
  /** Its wait status, from the moment that it begins to exit. */
  readonly exitStatus: number | undefined;
}

export function statOf(pid: number): ProcessStat | undefined {
  const text = read(pid, 'stat')?.toString();
  if (!text) return undefined;
  const fields = text.slice(text.lastIndexOf(')') + 2).split(' ');
  const isExiting = (Number(fields[STAT.flags]) & PF_EXITING) !== 0;
  return {
    name: text.slice(text.indexOf('(') + 1, text.lastIndexOf(')')),
    isZombie: /[ZX]/.test(fields[STAT.state]!),
    parent: Number(fields[STAT.parent]),
    group: Number(fields[STAT.group]),
    ignoredSignals: Number(fields[STAT.ignoredSignals]),
    cpuMs:
      MS_PER_TICK * fields.slice(STAT.times, STAT.times + 4).reduce((sum, ticks) => sum + Number(ticks), 0),
    exitStatus: isExiting ? Number(fields[STAT.exitStatus]) : undefined,
  };
}

/** The name of a process in the group that is not a zombie. */
export function livingMemberOf(leader: number): string | undefined {
  const pids = readdirSync('/proc').filter((name) => /^\d/.test(name));
  const stats = pids.map((pid) => statOf(Number(pid)));
  return stats.find((stat) => stat?.group === leader && !stat.isZombie)?.name;
}

/** A field of /proc/PID/status, such as `Tgid`. */
export function statusFieldOf(pid: number, name: string): string | undefined {
  const text = read(pid, 'status')?.toString('latin1') ?? '';
  return new RegExp(`^${name}:\\s*(.*)`, 'm').exec(text)?.[1];
}

export function argvOf(pid: number): string[] {
  return read(pid, 'cmdline')?.toString().split('\0').slice(0, -1) ?? [];
}

export function directoryOf(pid: number): string | undefined {
  return targetOf(pid, 'cwd');
}

/** A path, or a name such as `pipe:[4711]`. */
export function openFileOf(pid: number, fd: number): string | undefined {
  return targetOf(pid, `fd/${fd}`);
}

/** Whether the program is to run with other rights than its caller. Unset where its file may not be read. */
export function isPrivileged(pid: number): boolean | undefined {
  const vector = read(pid, 'auxv');
  if (!vector) return undefined;
  for (let offset = 0; offset + 16 <= vector.length; offset += 16)
    if (vector.readBigUInt64LE(offset) === AT_SECURE) return vector.readBigUInt64LE(offset + 8) !== 0n;
  return false;
}

/**
 * The bytes last until the next call. One read does, where `readFileSync` would make four system calls more.
 */
function read(pid: number, name: string): Buffer | undefined {
  return tryFile(`/proc/${pid}/${name}`, 'r', (fd) => scratch.subarray(0, readSync(fd, scratch)));
}

function targetOf(pid: number, link: string): string | undefined {
  try {
    return readlinkSync(`/proc/${pid}/${link}`);
  } catch {
    return undefined;
  }
}
