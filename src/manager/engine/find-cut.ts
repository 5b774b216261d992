import { cutCounted } from '../../input/cutting/counted-cut.js';
import type { EffectOf } from '../../plan/effects.js';
import type { JobSetup } from '../setup/job-setup.js';

/** The boundary that a `cut` asks for, with the number of records before it where the plan needs that. */
export async function findCut(
  { input, items }: Pick<JobSetup, 'input' | 'items'>,
  { from, target, exact, records, recordsMax }: EffectOf<'cut'>,
): Promise<{ at: number; records?: number }> {
  // Under --each the header is a work of its own, which runs nothing.
  if (items && from < input.header.length) return { at: input.header.length, records: 0 };
  if (records !== undefined) {
    const at = await input.cutAfter(from, records);
    return { at, records: items && (await items.isBlank({ start: from, end: at })) ? 0 : records };
  }
  if (recordsMax !== undefined) return cutCounted(input, { from, target, exact, recordsMax });
  return { at: await input.cut(from, target, exact) };
}
