import { totalmem } from 'node:os';
import type { ProcessDescriptor } from 'ps-list';
import { usageError } from '../../model/errors.js';
import { KiB } from '../../model/limits.js';
import { withoutPasswords } from '../../model/text.js';
import { formatSize } from '../../model/units.js';
import { columnsOf, isTerminal } from '../../posix/terminal.js';
import { statusFieldOf } from '../../posix/tracing/proc.js';
import { flag, parseFlags, type Syntax } from '../flags.js';
import { listOwnManagers } from '../own-managers.js';
import { print, table } from '../print.js';

export const SYNTAX: Syntax = {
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

const HEADINGS = ['PID', 'ROLE', 'WORKERS', 'CPU', 'MEMORY', 'COMMAND'];
const NUMERIC_COLUMNS = [0, 2, 3, 4];

interface Usage {
  pid: number;
  /** Percent of one core, over the process's life so far. */
  cpu: number;
  memoryBytes: number;
  command: string;
}

interface ManagerUsage extends Usage {
  workers: Usage[];
}

export async function main(argv: readonly string[]): Promise<number> {
  const { flags, operands } = parseFlags<{ json?: boolean }>(argv, SYNTAX);
  if (operands.length > 0) throw usageError('ps takes no arguments');
  const managers = (await listOwnManagers()).map((manager): ManagerUsage => ({
    ...usageOf(manager.process, []),
    workers: manager.workers.map((worker) => usageOf(worker.process, worker.descendants)),
  }));
  if (flags.json) print(managers.map((manager) => `${JSON.stringify(manager)}\n`).join(''));
  else if (managers.length === 0) print('No gangsaw is running.\n');
  else print(clipToTerminal(tableOf(managers)));
  return 0;
}

function usageOf(root: ProcessDescriptor, descendants: readonly ProcessDescriptor[]): Usage {
  const tree = [root, ...descendants];
  return {
    pid: root.pid,
    cpu: tree.reduce((total, { cpu = 0 }) => total + cpu, 0),
    memoryBytes: tree.reduce((total, member) => total + residentBytes(member), 0),
    command: withoutPasswords(root.cmd ?? root.name).replace(/^\S*node \S*gangsaw(\.cjs)?\b/, 'gangsaw'),
  };
}

/** ps gives tenths of a percent of all memory, which on a large machine makes every worker 0. */
function residentBytes({ pid, memory = 0 }: ProcessDescriptor): number {
  const residentKiB = statusFieldOf(pid, 'VmRSS');
  if (residentKiB === undefined) return Math.round((memory / 100) * totalmem());
  return Number.parseInt(residentKiB) * KiB;
}

function tableOf(managers: readonly ManagerUsage[]): string {
  const rowOf = ({ pid, cpu, memoryBytes, command }: Usage, role: string, workers: string): string[] => [
    String(pid),
    role,
    workers,
    `${cpu.toFixed(0)}%`,
    formatSize(memoryBytes),
    command,
  ];
  const rows = managers.flatMap((manager) => [
    rowOf(manager, 'manager', String(manager.workers.length)),
    ...manager.workers.map((worker) => rowOf(worker, ' worker', '')),
  ]);
  return table([HEADINGS, ...rows], NUMERIC_COLUMNS);
}

function clipToTerminal(text: string): string {
  if (!isTerminal(1)) return text;
  const columns = columnsOf(1);
  const lines = text.split('\n').map((line) => line.slice(0, columns));
  return lines.join('\n');
}
