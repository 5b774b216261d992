// Following advice from here gives the serial answer, or leads to another trial. --split is named only where
// there is no evidence against it, and then with the condition that makes it right.
import { yieldsToWorkers, type NoVerdict, type Objection } from '../../model/verdict.js';

const ON_NEIGHBOURS =
  'if it only needs neighbouring records together, give --group-by, --record-start or --lines-per-record';
const ON_REPORTS = "its files agree, so if you can do without what it prints, give -c 'COMMAND >/dev/null'";
const ON_MERGES = '`gangsaw check` looks for a --merge that would split it';

/** What to type instead, for a job that this verdict makes one work. Unset where nothing is known to help. */
export function adviceOn(verdict: Objection | NoVerdict): string | undefined {
  switch (verdict.kind) {
    case 'none':
      return adviceWithoutVerdict(verdict);
    case 'differs':
      if (verdict.addsUp) return '--merge sum would add its numbers up';
      return verdict.isBesideFiles ? ON_REPORTS : `${ON_MERGES}; or, ${ON_NEIGHBOURS}`;
    case 'failsOnLaterPart':
      return `if it needs the input's first lines, give --header N; or, ${ON_NEIGHBOURS}`;
    case 'readsOnce':
      return 'if it is a table or a list, save it to a file first';
    default:
      return undefined;
  }
}

function adviceWithoutVerdict(verdict: NoVerdict): string {
  if (verdict.opensInput)
    return "if it treats each record by itself, give --split, and {in} in place of the input's name";
  const flags = yieldsToWorkers(verdict) ? '-j N or --split' : '--split';
  const premise = verdict.why.kind === 'failsAlways' ? 'works on the whole input, ' : '';
  return `if it ${premise}treats each record by itself, and works would share no file, give ${flags}`;
}
