// What becomes of a lead that has ended: its files are put in place, or it counts for nothing.
import { ANY_FILES } from '../../model/held-files.js';
import { CUT_OFF, type Outcome } from '../../model/ports.js';
import { Obstructed } from '../../output/obstructed.js';
import type { Spool } from '../../output/spool.js';
import { openOwnFiles } from '../setup/open-output.js';
import type { DrivenJob } from './driven-job.js';
import { reportObserved } from './job-checking.js';

/** Whether the job is to be split for more than speed: its user has asked, or a journal is to save works. */
export function wantsWorks({ context, task, requiredSetup }: DrivenJob): boolean {
  return context.asksForWorkers(task.options) || requiredSetup.journal !== undefined;
}

/** Where works are wanted, the serial run must not begin unconfined before the verdict has ruled them out. */
export function tellOfCutOff(job: DrivenJob, mayYetSplit: boolean): void {
  job.context.loop.post({ kind: 'leadOver', job: job.key, awaitsVerdict: mayYetSplit || wantsWorks(job) });
}

/** A second run might not repeat the lines that a lead has printed, so such a one is not cut off. */
export function letGoIfItHasPrinted(job: DrivenJob): boolean {
  if (!job.requiredSetup.earlyLines?.bytes) return false;
  keepLead(job);
  reportObserved(job, { lasting: { kind: 'usesNetwork' } });
  return true;
}

function keepLead(job: DrivenJob): void {
  job.hasKeptLead = true;
  job.context.loop.post({ kind: 'leadOver', job: job.key, awaitsVerdict: false });
}

/**
 * Takes the files off the end of a lead's output, and puts them in place before a journal can hear of that.
 * `isStillSerialRun` is false once the lead has been stopped, or its job has been given a split's setup.
 */
export async function keepFiles(
  job: DrivenJob,
  outcome: Outcome,
  output: Spool,
  isStillSerialRun: () => boolean,
): Promise<Outcome> {
  const files = await openOwnFiles(job.context, ANY_FILES);
  try {
    await files.add(output);
    if (!isStillSerialRun()) return CUT_OFF;
    keepLead(job);
    await files.putInPlace();
    return outcome;
  } catch (error) {
    if (error instanceof Obstructed) return CUT_OFF;
    throw error;
  } finally {
    files.close();
  }
}
