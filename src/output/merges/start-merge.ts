import { scriptFilterOf } from '../../commands/checks/script-filter.js';
import type { PlannedMerge } from '../../commands/split-plan.js';
import type { Merge, MergeContext } from './merge.js';

/** Imports a merge only when a job calls for it. Unset where the outputs are simply joined. */
export async function startMerge(merge: PlannedMerge, context: MergeContext): Promise<Merge | undefined> {
  switch (merge.kind) {
    case 'concat':
      return undefined;
    case 'script': {
      const { CommandMerge } = await import('./command.js');
      return new CommandMerge(await scriptFilterOf(merge.script), context, context.retries);
    }
    case 'sum': {
      const { SumMerge } = await import('./sum.js');
      return new SumMerge();
    }
    case 'sorted': {
      const { SortedMerge } = await import('./sorted.js');
      return new SortedMerge(merge.argv, context);
    }
    case 'counted': {
      const { CountedMerge } = await import('./counted.js');
      return new CountedMerge(merge.argv, merge.printsCounts, context);
    }
    case 'first': {
      const { FirstMerge } = await import('./first.js');
      return new FirstMerge(merge.count, merge.unit, context);
    }
    case 'uniq': {
      const { UniqMerge } = await import('./seams.js');
      return new UniqMerge(merge.hasCounts, context);
    }
    case 'squeezed': {
      const { SqueezeMerge } = await import('./seams.js');
      return new SqueezeMerge(merge.byte, context);
    }
    case 'offset': {
      const { LineOffsetMerge } = await import('./numbered.js');
      return new LineOffsetMerge(context);
    }
    case 'totals': {
      const { TotalsMerge } = await import('./totals.js');
      return new TotalsMerge(merge, context);
    }
    case 'numbered': {
      const { NumberedMerge } = await import('./numbered.js');
      return new NumberedMerge(merge, context);
    }
  }
}
