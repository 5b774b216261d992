import { analysisOf } from '../../commands/split-plan.js';
import { usageError } from '../../model/errors.js';
import { MiB } from '../../model/limits.js';
import type { Rate } from '../../model/units.js';
import type { JobShape } from '../../plan/facts.js';
import type { CommandSpec } from '../command/command-spec.js';
import type { JobSetup } from './job-setup.js';

/** So much of a compressed file is unpacked to judge its size by. */
const ESTIMATE_BYTES = 16 * MiB;

type Pacing = Pick<JobShape, 'savesSlowWork' | 'estimatedSize' | 'uncutRecords'>;

/** What the plan needs besides, to size and space the works of a command that may be slow. */
export async function pacingOf(setup: JobSetup, rate: Rate | undefined): Promise<Pacing> {
  const { spec, shape, journal, cache, input } = setup;
  if (shape.hasLead) return { estimatedSize: shape.size === Infinity ? setup.estimateSize() : undefined };
  if (!shape.divisible) return { uncutRecords: rate && (await uncutRecordsOf(setup, rate)) };
  if (isKnownToBeQuick(spec)) return {};
  const savesSlowWork = (journal ?? cache) !== undefined;
  const sharesUnpackedSize =
    input.source.isCompressedFile && shape.size === Infinity && shape.style === 'filter';
  if (!sharesUnpackedSize) return { savesSlowWork };
  await input.source.reach(ESTIMATE_BYTES);
  return { savesSlowWork, estimatedSize: setup.estimateSize() };
}

/** Such a command starts at once, and reads its input as it goes, so that a long work can be trimmed. */
function isKnownToBeQuick({ splitRequest, style }: CommandSpec): boolean {
  return (
    analysisOf(splitRequest)?.stages.every(({ verdict }) => verdict.kind !== 'unknown') ?? style === 'quick'
  );
}

/** A worker takes one work as fast as it likes, so a large job that cannot be cut would break the rate. */
async function uncutRecordsOf({ input, plan: { oneWorkReason } }: JobSetup, rate: Rate): Promise<number> {
  const records = await input.countRecords(rate.records + 1);
  if (records <= rate.records && input.source.size !== Infinity) return Math.max(1, records);
  const reason = oneWorkReason === undefined ? '' : `: ${oneWorkReason}`;
  throw usageError(`--rate cannot be kept for a job that runs as one work${reason}; leave out --rate`);
}
