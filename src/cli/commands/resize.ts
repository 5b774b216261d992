import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { checkWorkers } from '../../manager/options.js';
import { GangsawError, codeOf, explain, usageError } from '../../model/errors.js';
import { steadyMs } from '../../model/time.js';
import { formatDuration } from '../../model/units.js';
import { parseFlags, type Syntax } from '../flags.js';
import { listOwnManagers } from '../own-managers.js';
import { RESIZE_SIGNAL, resizeRequestPath } from '../resize-request.js';

export const SYNTAX: Syntax = {
  name: 'resize',
  usage: 'PID N',
  about: 'Set the worker count of one of your running managers. gangsaw ps lists them.',
  groups: [],
  examples: `Examples:
  gangsaw resize 4242 2`,
};

const ANSWER_MS_MAX = 5000;
const POLL_MS = 10;

export async function main(argv: readonly string[]): Promise<number> {
  const { operands } = parseFlags(argv, SYNTAX);
  if (operands.length !== 2 || !operands.every((operand) => /^\d+$/.test(operand)))
    throw usageError("give a manager's pid and a worker count, as in: gangsaw resize 4242 2");
  const pid = Number(operands[0]);
  const workers = checkWorkers(Number(operands[1]));
  const manager = (await listOwnManagers()).find((candidate) => candidate.process.pid === pid);
  if (!manager) throw usageError(`${pid} is not a running manager of yours; gangsaw ps lists those`);

  const path = resizeRequestPath(manager.tempPrefix);
  writeRequest(path, workers, pid);
  try {
    process.kill(pid, RESIZE_SIGNAL);
    if (await isRemovedInTime(path)) return 0;
  } catch (error) {
    throw explain(`cannot resize ${pid}`, error);
  } finally {
    rmSync(path, { force: true });
  }
  throw new GangsawError(
    `${pid} did not answer in ${formatDuration(ANSWER_MS_MAX)}, and keeps its worker count. ` +
      'It is stopped, or is an agent or a program that uses the library',
  );
}

function writeRequest(path: string, workers: number, pid: number): void {
  try {
    writeFileSync(path, String(workers), { flag: 'wx', mode: 0o600 });
  } catch (error) {
    if (codeOf(error) !== 'EEXIST') throw explain(`cannot write ${path}`, error);
    throw new GangsawError(`another resize of ${pid} is under way; if not, remove ${path}`);
  }
}

async function isRemovedInTime(path: string): Promise<boolean> {
  const deadlineMs = steadyMs() + ANSWER_MS_MAX;
  while (existsSync(path) && steadyMs() < deadlineMs) await sleep(POLL_MS);
  return !existsSync(path);
}
