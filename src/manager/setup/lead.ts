// Which commands can begin with a lead, and how that is held.
import { ANY_FILES } from '../../model/held-files.js';
import { invariant } from '../../model/invariant.js';
import type { Worker } from '../../model/worker.js';
import { confinementSupport } from '../../posix/confinement/support.js';
import type { CommandSpec } from '../command/command-spec.js';
import { pathsReadBy, type Task } from '../task.js';
import type { JobSetup } from './job-setup.js';

/**
 * What a command posts or counts could not be taken back, and one with placeholders has no serial run. Under
 * ptrace, being held would slow a lead too much.
 */
export function canLead(worker: Worker): boolean {
  if (process.env.GANGSAW_LEAD === '0' || worker.kind !== 'filter') return false;
  if ((worker.files ?? worker.streaming ?? worker.messages) !== undefined) return false;
  const support = confinementSupport();
  return support.kind === 'supported' && support.kernel.trap === 'listener';
}

export function leadSpecOf(
  whole: CommandSpec,
  task: Task,
  { journal, reads }: Pick<JobSetup, 'journal' | 'reads'>,
): CommandSpec {
  const { worker } = whole;
  invariant(worker.kind === 'filter', 'a lead that is no filter');
  const [inputPath] = pathsReadBy(task.input);
  const held = { seesOwnChanges: true, rules: ANY_FILES, lead: { inputPath, mayAppend: !journal } };
  return { ...whole, worker: { ...worker, held, isWatched: reads !== undefined }, laterWorker: undefined };
}
