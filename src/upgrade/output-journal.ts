import { existsSync, renameSync, rmSync } from 'node:fs';
import { isAbsolute } from 'node:path';
import type { TrialFinding } from '../commands/job-plan.js';
import { Refusal } from '../model/errors.js';
import { canResume } from '../output/journal/resume.js';
import { ENDING_NOTE, type PackingSinkOptions } from '../output/packing/packing-sink.js';
import { sideFiles } from '../output/paths.js';
import type { FileSinkOptions } from '../output/sinks/file-sink.js';
import { replay, type JournalEntry, type JournalState } from '../protocol/journal-entries.js';
import { withoutOutdatedPhases } from './map-reduce.js';
import { wasGivenTar, wasMisread } from './misread-inputs.js';
import { upgradeIdentity, type OldEntry, type OldIdentity } from './old-entries.js';
import { packPartial } from './pack-partial.js';
import { rewriteJournal } from './rewrite.js';

/** Brings the side files of `target` up to date. Those that no command could resume stay as they are. */
export async function upgradeOutput(name: string, target: string, options: FileSinkOptions): Promise<void> {
  const { journal, partial, plain } = sideFiles(target);
  const { packing, guard, store } = options;
  const resources = { guard, spill: store.spill };
  const isUpgraded = await rewriteJournal<OldEntry>(journal, 'gangsaw-journal', async (stored) => {
    // An upgrade that was killed while it packed has left the partial file here.
    if (existsSync(plain)) renameSync(plain, partial);
    const old = await withoutOutdatedPhases(stored, resources);
    const entries = old.map(upgradeEntry);
    const state = replay(entries);
    if (!canResume(state, { ...options, name, partialPath: partial })) return [];
    const misread = await findInput(old, (identity, job) =>
      wasMisread(identity, state.jobs.get(job)?.size, resources),
    );
    if (misread !== undefined) {
      options.notice(`starting ${name} over: an earlier gangsaw began it, and read ${misread} otherwise`);
      return [];
    }
    const tar = await findInput(old, (identity) => wasGivenTar(identity, resources));
    if (tar !== undefined) {
      const why = `an earlier gangsaw gave the command the archive ${tar}, and not the file in it`;
      throw new Refusal(name, `${why}, so only that release can finish it`);
    }
    const added = addedEntries(state, packing);
    const isPlain = state.written.bytes > 0 && !state.notes.has(ENDING_NOTE);
    const packed = packing && isPlain ? await packPartial(partial, plain, state, packing) : [];
    return [...entries, ...added, ...packed];
  });
  // Release 0.2.0 packed a plain partial file at its end, by way of the second of these.
  if (isUpgraded) for (const path of [plain, `${target}.gangsaw-packed`]) rmSync(path, { force: true });
}

function upgradeEntry(entry: OldEntry): JournalEntry {
  return 'recipe' in entry ? { kind: entry.kind, job: entry.job, identity: upgradeIdentity(entry) } : entry;
}

/** The first local file whose job `matches`. */
async function findInput(
  old: readonly OldEntry[],
  matches: (identity: OldIdentity, job: number) => Promise<boolean>,
): Promise<string | undefined> {
  const identities = new Map(old.filter((entry) => 'recipe' in entry).map((entry) => [entry.job, entry]));
  for (const [job, identity] of identities)
    if (isAbsolute(identity.input) && (await matches(identity, job))) return identity.input;
  return undefined;
}

/** Gives each job its plan, which version 1 kept in notes, and the terms that version 1 left out. */
function addedEntries(
  { jobs, notes }: JournalState,
  packing: PackingSinkOptions | undefined,
): JournalEntry[] {
  const entries: JournalEntry[] = [];
  for (const [job, { identity, held }] of jobs) {
    const recipe = { ...identity.recipe };
    if (packing) recipe["the output's compression"] ??= packing.packing.name;
    entries.push({ kind: 'identity', job, identity: { ...identity, recipe } });

    const note = notes.get(`trial of job ${job}`) as (TrialFinding & { evidence?: unknown }) | undefined;
    const { evidence: _sample, ...trial } = note ?? {};
    // Files are held now, so the trial must be made again.
    const isOutdated = String(note?.verdict?.kind) === 'losesRecords';
    const division = (notes.get(`division of job ${job}`) as string | null | undefined) ?? undefined;
    entries.push({ kind: 'plan', job, plan: { division, trial: note && !isOutdated ? trial : undefined } });
    // These works have no tap to check them by, and would all run again.
    const cuts = [...held.values()].flatMap(({ start, end }) => [start, end]);
    if (/ [1-9]\d* more in works/.test(division ?? '')) entries.push({ kind: 'checked', job, cuts });
  }
  return entries;
}
