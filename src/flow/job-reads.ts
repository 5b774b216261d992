import type { Task } from '../manager/task.js';
import type { Identity } from '../model/identity.js';

/** The files of data that one line of a flow depends on. It has a job for each of its inputs. */
export class FlowJobReads {
  readonly #ofEachJob: Identity['reads'][] = [];

  /** Where two jobs have found a file in different states, the earlier one counts, so that the edit shows. */
  get states(): Identity['reads'] {
    return Object.fromEntries(this.#ofEachJob.toReversed().flatMap((reads) => Object.entries(reads ?? {})));
  }

  newListener(): Task['onReads'] {
    const index = this.#ofEachJob.push(undefined) - 1;
    return (reads) => (this.#ofEachJob[index] = reads);
  }
}
