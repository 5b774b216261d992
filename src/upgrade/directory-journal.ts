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

/** Only `watch` has the command by which its own entries are judged, so it finishes their upgrade. */
export function upgradeDirectory(path: string): Promise<boolean> {
  return rewriteJournal<OldEntry>(path, 'gangsaw-watch-journal', (entries) =>
    entries.map(({ version, finished, ...entry }) => ({
      ...entry,
      outdated: version,
      finished: finished && { ...finished, identity: upgradeIdentity(finished.identity) },
    })),
  );
}
