import type { TableMerge } from '../../commands/pipeline.js';
import type { Merge, MergeContext } from '../../output/merges/merge.js';

export type StartMerge = (context: MergeContext) => Merge;

/** Imports a merge only when a command calls for it. Unset where the outputs are simply joined. */
export async function loadTableMerge(merge: TableMerge): Promise<StartMerge | undefined> {
  switch (merge.kind) {
    case 'concat':
      return undefined;
    case 'sum': {
      const { SumMerge } = await import('../../output/merges/sum.js');
      return () => new SumMerge();
    }
    case 'sorted': {
      const { SortedMerge } = await import('../../output/merges/sorted.js');
      return (context) => new SortedMerge(merge.argv, context);
    }
    case 'counted': {
      const { CountedMerge } = await import('../../output/merges/counted.js');
      return (context) => new CountedMerge(merge.argv, merge.printsCounts, context);
    }
    case 'first': {
      const { FirstMerge } = await import('../../output/merges/first.js');
      return (context) => new FirstMerge(merge.count, merge.unit, context);
    }
    case 'uniq': {
      const { UniqMerge } = await import('../../output/merges/seams.js');
      return (context) => new UniqMerge(merge.hasCounts, context);
    }
    case 'squeezed': {
      const { SqueezeMerge } = await import('../../output/merges/seams.js');
      return (context) => new SqueezeMerge(merge.byte, context);
    }
    case 'offset': {
      const { LineOffsetMerge } = await import('../../output/merges/numbered.js');
      return (context) => new LineOffsetMerge(context);
    }
    case 'numbered': {
      const { NumberedMerge } = await import('../../output/merges/numbered.js');
      return (context) => new NumberedMerge(merge, context);
    }
  }
}
