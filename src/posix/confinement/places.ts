// The places where reading or writing has no effect that a user would mind.
import { closeSync, constants, openSync, readdirSync, realpathSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, dirname, join, resolve } from 'node:path';
import { codeOf, isShortage } from '../../model/errors.js';

const EMPTY_DEVICE = /^\/dev\/(null|zero|full)$/;
const RANDOM_DEVICE = /^\/dev\/u?random$/;
const GPU_DEVICE = /^\/dev\/(nvidia[^/]*|dri|kfd|dxg|accel)(\/|$)/;
/** Writing to these is harmless, but a trial should not be seen or heard. */
const SILENCED_DEVICE = /^\/dev\/(tty|random|urandom)$/;
const SHARED_MEMORY = '/dev/shm';
const TEMPORARY_DIRECTORIES = ['/tmp', '/var/tmp', SHARED_MEMORY];
/** Sixteen hexadecimal digits, or a UUID. A date with its time is shorter. */
const RANDOM_NAME = /[\da-f]{16}|[\da-f]{8}(-[\da-f]{4}){3}/i;
const CACHE_NAMES = [
  '__pycache__',
  '\\.(mypy|pytest|ruff)_cache',
  '\\.(ccache|cupy|matplotlib|npm|nv|triton)',
  '\\.config/matplotlib',
  '(home/[^/]+|root|node_modules)/\\.cache',
  'hsperfdata_[^/]+',
  'node-compile-cache',
];
const UP_TO_A_CACHE = new RegExp(`^.*/(${CACHE_NAMES.join('|')})(?=/|$)`);
/** Lookups of users and groups, and the system log, which libc tries unasked and does without. */
const INCIDENTAL_SOCKETS = [
  '/dev/log',
  '/run/nscd',
  '/var/run/nscd',
  '/run/nslcd',
  '/run/samba/winbindd',
  '/run/systemd/journal',
  '/run/systemd/userdb',
  '/var/lib/sss/pipes',
];

let devices: string[] | undefined;
let cacheHome: { readonly given: string; readonly real: string } | undefined;
let userTmpdir: string | undefined;

export function isWithin(directory: string, path: string): boolean {
  return path === directory || path.startsWith(`${directory}/`);
}

/** Whether this is the name of something that gangsaw keeps among the user's files while a job runs. */
export function isSideEntry(name: string): boolean {
  return name.startsWith('.gangsaw-') && name !== '.gangsaw-journal';
}

export function isGpu(path: string): boolean {
  return GPU_DEVICE.test(path);
}

/** Whether one reader of this device takes nothing from the next. */
export function isEndlessDevice(path: string): boolean {
  return EMPTY_DEVICE.test(path) || RANDOM_DEVICE.test(path);
}

export function isWritableDevice(path: string): boolean {
  return EMPTY_DEVICE.test(path) || isGpu(path);
}

/** Those that this machine has. Some are directories of devices. */
export function writableDevices(): readonly string[] {
  devices ??= readdirSync('/dev')
    .map((name) => `/dev/${name}`)
    .filter(isWritableDevice);
  return devices;
}

export function isSilencedDevice(path: string): boolean {
  return SILENCED_DEVICE.test(path);
}

/** Where the manager has no terminal, an open of /dev/tty fails, as it would in a real work. */
export function isAbsentTerminal(path: string, openFlags: number = 0): boolean {
  if (path !== '/dev/tty') return false;
  try {
    closeSync(openSync(path, constants.O_RDONLY | constants.O_NONBLOCK));
    return false;
  } catch (error) {
    return codeOf(error) === 'ENOENT' ? (openFlags & constants.O_CREAT) === 0 : !isShortage(error);
  }
}

export function isIncidentalSocket(path: string): boolean {
  return INCIDENTAL_SOCKETS.some((place) => isWithin(place, path));
}

/** For a user who works inside a cache's directory, the files there are not a cache. */
export function isCache(path: string): boolean {
  const home = realCacheHome();
  const cache = UP_TO_A_CACHE.exec(path)?.[0] ?? (isWithin(home, path) ? home : undefined);
  return cache !== undefined && !isWithin(cache, process.cwd());
}

/** It is often a link to a larger disk. */
function realCacheHome(): string {
  const given = process.env.XDG_CACHE_HOME || `${process.env.HOME}/.cache`;
  if (cacheHome?.given !== given) cacheHome = { given, real: realPathOf(resolve(given)) };
  return cacheHome.real;
}

/** Its last parts need not exist. */
function realPathOf(path: string): string {
  try {
    return realpathSync.native(path);
  } catch {
    return join(realPathOf(dirname(path)), basename(path));
  }
}

/**
 * Whether an open is the work of shm_open or sem_open, and not of someone who keeps a file of results in
 * memory.
 */
export function isSharedMemoryObject(path: string, openFlags: number = 0): boolean {
  if (dirname(path) !== SHARED_MEMORY) return false;
  return basename(path).startsWith('sem.') || (openFlags & constants.O_NOFOLLOW) !== 0;
}

export function isInTemporaryDirectory(path: string): boolean {
  userTmpdir ??= realpathSync.native(tmpdir());
  return dirname(path) === userTmpdir || TEMPORARY_DIRECTORIES.includes(dirname(path));
}

/**
 * Whether a new entry is a temporary one. mkstemp and mkdtemp make theirs exclusively and
 * for the owner alone. Scripts use a random name, or their pid.
 */
export function isTemporary(path: string, isPrivate: boolean, isOwnPid: (pid: number) => boolean): boolean {
  if (!isInTemporaryDirectory(path)) return false;
  const name = basename(path);
  const numbers = name.match(/(?<!\d)[1-9]\d{1,6}(?!\d)/g) ?? [];
  return isPrivate || RANDOM_NAME.test(name) || numbers.map(Number).some(isOwnPid);
}
