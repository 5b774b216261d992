import type { Sampler } from './ports.js';
import { bytesOf } from './sample.js';

/** What a later work might get in front of its records, as a trial tries it. */
export interface TriedHeaderRule {
  readonly repeatsHeader: boolean;
  readonly extraHeaderRecords: number;
  readonly bytes: Buffer;
}

export type TriedHeaderRules = readonly [likeliest: TriedHeaderRule, ...others: TriedHeaderRule[]];

/**
 * `none`: the table knows that the command takes a header for data. `given`: the user or the table has said
 * what the header is. `open`: the trial is to find out.
 */
export type HeaderChoice = 'none' | 'given' | 'open';

/** The rules to try, the likeliest first. `leading` is how many leading records the sample holds. */
export function headerRulesOf(sampler: Sampler, choice: HeaderChoice, leading: number): TriedHeaderRules {
  const { header, comments } = sampler;
  const withExtra = (count: number): TriedHeaderRule => ({
    repeatsHeader: true,
    extraHeaderRecords: count,
    bytes: Buffer.concat([header, bytesOf(sampler.leading.slice(0, count))]),
  });
  const none = { repeatsHeader: false, extraHeaderRecords: 0, bytes: Buffer.alloc(0) };
  if (sampler.closeFrame) return [withExtra(0)];
  if (choice === 'none') return [none];
  if (choice === 'given') return [withExtra(0)];
  // The fewest records come first, since those of a header are worked on again for every work.
  const counts = new Set([1, comments, comments + 1, 2, 3].filter((count) => count > 0 && count <= leading));
  const extras = [...counts].sort((a, b) => a - b).map(withExtra);
  return header.length > 0 ? [withExtra(0), none, ...extras] : [withExtra(0), ...extras];
}
