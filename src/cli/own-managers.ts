import { createRequire } from 'node:module';
import type { ProcessDescriptor } from 'ps-list';
import { GangsawError, codeOf, explain } from '../model/errors.js';
import { GUARD_NAME } from '../posix/processes/guard.js';

const GUARD_COMMAND = `/bin/sh -c eval "$SCRIPT" ${GUARD_NAME} `;

export interface RunningManager {
  readonly process: ProcessDescriptor;
  /** What the paths of its temporary files start with. */
  readonly tempPrefix: string;
  readonly workers: readonly { process: ProcessDescriptor; descendants: ProcessDescriptor[] }[];
}

/** A manager is known by its guard: a child whose arguments hold the manager's pid. */
export async function listOwnManagers(): Promise<RunningManager[]> {
  const processes = await listOwnProcesses();
  const childrenByPid = new Map<number, ProcessDescriptor[]>(processes.map(({ pid }) => [pid, []]));
  for (const child of processes) childrenByPid.get(child.ppid)?.push(child);
  const childrenOf = ({ pid }: ProcessDescriptor): ProcessDescriptor[] => childrenByPid.get(pid) ?? [];
  const descendantsOf = (parent: ProcessDescriptor): ProcessDescriptor[] =>
    childrenOf(parent).flatMap((child) => [child, ...descendantsOf(child)]);

  return processes.flatMap((candidate) => {
    const children = childrenOf(candidate);
    const prefixes = children.filter(isGuard).map(tempPrefixOf);
    const tempPrefix = prefixes.find((prefix) => prefix.includes(`/gangsaw-${candidate.pid}_`));
    if (tempPrefix === undefined || isGuard(candidate)) return [];
    const workers = children
      .filter((child) => !isGuard(child) && !isZombie(child))
      .map((worker) => ({ process: worker, descendants: descendantsOf(worker) }));
    return [{ process: candidate, tempPrefix, workers }];
  });
}

async function listOwnProcesses(): Promise<ProcessDescriptor[]> {
  // The bundle turns an import into a `require`, and loses a module's default export on the way.
  const { default: psList } = createRequire(import.meta.url)('ps-list') as typeof import('ps-list');
  try {
    const processes = await psList();
    return processes.filter(({ uid }) => uid === process.getuid?.());
  } catch (error) {
    if (codeOf(error) !== 'ENOENT') throw explain("the system's ps failed", error);
    throw new GangsawError("the system's ps is not installed; on Debian it is in the package procps");
  }
}

function isGuard({ cmd = '' }: ProcessDescriptor): boolean {
  return cmd.startsWith(GUARD_COMMAND);
}

/** A guard's arguments are this prefix, which may hold spaces, and one more word. */
function tempPrefixOf({ cmd = '' }: ProcessDescriptor): string {
  return cmd.slice(GUARD_COMMAND.length, cmd.lastIndexOf(' '));
}

function isZombie({ cmd = '' }: ProcessDescriptor): boolean {
  return cmd.endsWith('<defunct>');
}
