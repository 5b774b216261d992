import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { textAt } from './files/try-file.js';

/**
 * How many CPUs this process was given by a cgroup's quota or by Slurm, rounded up. Infinity where neither
 * says. `root` stands for `/`.
 */
export function cpuAllowance(root: string = '/'): number {
  const slurmCpus = Number(process.env.SLURM_CPUS_PER_TASK);
  const quotas = cgroupDirectories(root).map(quotaOf);
  return Math.ceil(Math.min(slurmCpus >= 1 ? slurmCpus : Infinity, ...quotas));
}

export function coresAvailable(): number {
  return Math.min(availableParallelism(), cpuAllowance());
}

interface Cgroup {
  readonly version: 1 | 2;
  readonly directory: string;
}

/**
 * The process's cgroup and all above it, any of which may hold the quota. In a container the path may be the
 * host's, and then only the topmost exists.
 */
function cgroupDirectories(root: string): Cgroup[] {
  const memberships = textAt(join(root, 'proc/self/cgroup'));
  const version1Path = /^\d+:(?:[^:]*,)?cpu(?:,[^:]*)?:(.*)$/m.exec(memberships)?.[1];
  const path = version1Path ?? /^0::(.*)$/m.exec(memberships)?.[1];
  if (path === undefined) return [];
  const version = version1Path === undefined ? 2 : 1;
  const mount = join(root, version === 2 ? 'sys/fs/cgroup' : 'sys/fs/cgroup/cpu');
  const names = path.split('/').filter(Boolean);
  return Array.from({ length: names.length + 1 }, (_, depth) => ({
    version,
    directory: join(mount, ...names.slice(0, depth)),
  }));
}

/** With no quota, version 2 has `max` and version 1 has -1. */
function quotaOf({ version, directory }: Cgroup): number {
  const names = version === 2 ? ['cpu.max'] : ['cpu.cfs_quota_us', 'cpu.cfs_period_us'];
  const [quota, period] = names.flatMap((name) => textAt(join(directory, name)).split(' '));
  const cpus = Number(quota) / Number(period);
  return cpus > 0 ? cpus : Infinity;
}
