import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { totalmem } from 'node:os';
import type { ProcessDescriptor } from 'ps-list';
import { usageError } from '../../model/errors.js';
import { KiB } from '../../model/limits.js';
import { withoutPasswords } from '../../model/text.js';
import { formatSize } from '../../model/units.js';
import { GUARD_NAME } from '../../posix/guard.js';
import { columnsOf, isTerminal } from '../../posix/terminal.js';
import { flag, parseFlags, type Syntax } from '../flags.js';
import { print, table } from '../print.js';

const SYNTAX: Syntax = {
  name: 'ps',
  usage: '[--json]',
  about:
    "List this user's running managers, each with its workers. A worker's figures include its descendants.",
  own: [flag('--json', 'one JSON object for each manager')],
  groups: [],
  examples: `Examples:
  gangsaw ps
  gangsaw ps --json | jq '.workers | length'`,
};

interface Usage {
  pid: number;
  /** Percent of one core, over its life so far. */
  cpu: number;
  memoryBytes: number;
  command: string;
}

export async function main(argv: readonly string[]): Promise<number> {
  const { flags, operands } = parseFlags<{ json?: boolean }>(argv, SYNTAX);
  if (operands.length > 0) throw usageError('ps takes no arguments');
  // The bundle turns an import into a `require`, and loses a module's default export on the way.
  const { default: psList } = createRequire(import.meta.url)('ps-list') as typeof import('ps-list');
  const all = (await psList()).filter(({ uid }) => uid === process.getuid?.());
  const childrenOf = (pid: number): ProcessDescriptor[] => all.filter(({ ppid }) => ppid === pid);
  const family = (one: ProcessDescriptor): ProcessDescriptor[] => [
    one,
    ...childrenOf(one.pid).flatMap(family),
  ];
  const isGuard = ({ cmd }: ProcessDescriptor): boolean =>
    cmd?.startsWith(`/bin/sh -c eval "$SCRIPT" ${GUARD_NAME} `) === true;
  const managers = all
    .filter(
      (one) =>
        !isGuard(one) &&
        childrenOf(one.pid).some((child) => isGuard(child) && child.cmd!.includes(`/gangsaw-${one.pid}_`)),
    )
    .map((manager) => ({
      ...usageOf([manager]),
      workers: childrenOf(manager.pid)
        .filter((child) => !isGuard(child) && !child.cmd?.endsWith('<defunct>'))
        .map((worker) => usageOf(family(worker))),
    }));
  if (flags.json) print(managers.map((manager) => `${JSON.stringify(manager)}\n`).join(''));
  else if (managers.length === 0) print('No gangsaw is running.\n');
  else {
    const row = ({ pid, cpu, memoryBytes, command }: Usage, role: string, workers: string): string[] => [
      String(pid),
      role,
      workers,
      `${cpu.toFixed(0)}%`,
      formatSize(memoryBytes),
      command,
    ];
    const rows = managers.flatMap((manager) => [
      row(manager, 'manager', String(manager.workers.length)),
      ...manager.workers.map((worker) => row(worker, ' worker', '')),
    ]);
    const text = table([['PID', 'ROLE', 'WORKERS', 'CPU', 'MEMORY', 'COMMAND'], ...rows], [0, 2, 3, 4]);
    print(
      isTerminal(1)
        ? text
            .split('\n')
            .map((line) => line.slice(0, columnsOf(1)))
            .join('\n')
        : text,
    );
  }
  return 0;
}

function usageOf(processes: readonly ProcessDescriptor[]): Usage {
  const { pid, cmd, name } = processes[0]!;
  const sum = (figure: (one: ProcessDescriptor) => number): number =>
    processes.reduce((total, one) => total + figure(one), 0);
  return {
    pid,
    cpu: sum(({ cpu }) => cpu ?? 0),
    memoryBytes: sum(residentBytes),
    command: withoutPasswords(cmd ?? name).replace(/^\S*node \S*gangsaw(\.cjs)?\b/, 'gangsaw'),
  };
}

/** ps gives tenths of a percent of all memory, which on a large machine makes every worker 0. */
function residentBytes({ pid, memory = 0 }: ProcessDescriptor): number {
  try {
    return Number(/^VmRSS:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, 'latin1'))?.[1] ?? 0) * KiB;
  } catch {
    return Math.round((memory / 100) * totalmem());
  }
}
