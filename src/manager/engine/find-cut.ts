import { cutCounted } from '../../input/cutting/counted-cut.js';
import type { Input } from '../../input/input.js';
import type { EffectOf } from '../../plan/effects.js';

/** The boundary that a `cut` asks for, with the number of records before it where the plan needs that. */
export async function findCut(
  input: Input,
  { from, target, exact, records, recordsMax }: EffectOf<'cut'>,
): Promise<{ at: number; records?: number }> {
  if (records !== undefined) return { at: await input.cutAfter(from, records), records };
  if (recordsMax !== undefined) return cutCounted(input, { from, target, exact, recordsMax });
  return { at: await input.cut(from, target, exact) };
}
