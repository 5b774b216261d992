import type { Identity } from '../model/identity.js';
import { upgradeIdentity, type OldIdentity } from './old-entries.js';
import { rewriteJournal } from './rewrite.js';

/** A line of an output directory's journal in version 1. */
interface OldEntry {
  readonly name: string;
  /** Written by `watch`, for the input and the command together. */
  readonly version?: string;
  /** Written by `--output-dir`. */
  readonly finished?: { readonly identity: OldIdentity };
}

/** Only `watch` has the command by which its entries are judged. Without that, it does their files again. */
export function upgradeDirectory(
  path: string,
  identityOfWatched?: (name: string, version: string) => Identity | undefined,
): Promise<boolean> {
  return rewriteJournal<OldEntry>(path, 'gangsaw-watch-journal', (entries) =>
    entries.map(({ version, finished, ...entry }) => ({
      ...entry,
      identity: version === undefined ? undefined : identityOfWatched?.(entry.name, version),
      finished: finished && { ...finished, identity: upgradeIdentity(finished.identity) },
    })),
  );
}
