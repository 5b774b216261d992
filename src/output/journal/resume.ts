import { existsSync } from 'node:fs';
import { isAbsolute } from 'node:path';
import { isReadOtherwise, wasLeftPacked } from '../../input/released-reading.js';
import { Refusal } from '../../model/errors.js';
import { replay, type JournalEntry, type JournalState } from '../../protocol/journal-entries.js';
import { JOURNAL_VERSION, readJournal } from '../../protocol/journal-lines.js';
import { withoutOutdatedReducers } from '../../protocol/journal-migration.js';
import { fileStartsWith } from './partial-file.js';

/** Where a run carries on from. */
export interface ResumePoint {
  readonly state: JournalState;
  /** The length of the journal without a torn or damaged end. */
  readonly journalBytes: number;
}

/** How the journal's inputs are compared with the files as they are now. */
export interface InputCheck {
  readonly versionAt: (path: string) => string | undefined;
  /** A changed input means a fresh start, and not a refusal. */
  readonly restartsIfChanged?: boolean;
}

/**
 * Reads a journal, and throws a `Refusal` unless it is ours and still describes the inputs and the partial
 * file. Returns nothing where there is no run to carry on.
 */
export function readResumePoint(
  outputName: string,
  journal: Buffer,
  partialPath: string,
  { versionAt, restartsIfChanged, notice }: InputCheck & { readonly notice: (text: string) => void },
): ResumePoint | undefined {
  const refusal = (reason: string): Refusal => new Refusal(outputName, reason);
  const read = readJournal<JournalEntry>('gangsaw-journal', journal);
  if (read.kind === 'foreign') throw refusal('its journal was not written by gangsaw');
  if (read.kind === 'unknownVersion')
    throw refusal(
      `its journal has version ${read.version}, and this gangsaw reads version ${JOURNAL_VERSION}`,
    );
  if (read.kind !== 'read') return undefined;
  const state = replay(withoutOutdatedReducers(read.entries));
  for (const { identity } of state.jobs.values()) {
    const { input, version } = identity;
    if (version === undefined)
      throw refusal(
        `the input ${input} was a pipe, and nothing can show that a pipe brings the same bytes again`,
      );
    if (!isAbsolute(input) || versionAt(input) === version) continue;
    if (restartsIfChanged) return undefined;
    throw refusal(`the input ${input} has changed`);
  }
  if (!existsSync(partialPath)) return undefined;
  const jobsOfFiles = [...state.jobs.values()].filter(({ identity }) => isAbsolute(identity.input));
  const misread = jobsOfFiles.find(
    (job) => wasLeftPacked(job) || (!job.identity.files && isReadOtherwise(job.identity)),
  )?.identity;
  if (misread) {
    notice(`starting ${outputName} over: an earlier gangsaw began it, and read ${misread.input} otherwise`);
    return undefined;
  }
  if (!fileStartsWith(partialPath, state.written))
    throw refusal('the partial output is not the one that the journal describes');
  return { state, journalBytes: read.bytes };
}
