// How a job's workers find their work under the input's own name, and have their files held.
import { existsSync, statSync } from 'node:fs';
import { blockLengthAt } from '../../containers/bgzf.js';
import type { Input } from '../../input/input.js';
import { isStdin } from '../../model/stdin.js';
import { isUrl } from '../../model/url.js';
import type { Holding } from '../../model/verdict.js';
import type { FilterWorker, StagedFile, StagedInput, Worker } from '../../model/worker.js';
import { packingShownBy, startOfFile } from '../../output/packing/packings.js';
import { compressionOf, withoutCompressionExtension } from '../../records/compressions.js';
import type { CommandSpec } from '../command/command-spec.js';
import { pathsReadBy, type Task } from '../task.js';

/** What a sample or a work can be staged as, whatever its stdin is to have. */
export type Stageable = Omit<StagedInput, 'stdin'>;

export interface StagedJob {
  readonly task: Pick<Task, 'input' | 'adaptSource'>;
  readonly input: Input;
}

/** Unset unless a work is a part of one regular file, or of a pair, that can be packed as that is. */
export function stageableOf({ task, input }: StagedJob, { files }: FilterWorker): Stageable | undefined {
  const paths = pathsReadBy(task.input);
  const isPaired = input.format.grouping?.isPaired === true;
  // A pair's header would have to go to both files.
  const isOwnBytes = isPaired ? input.header.length === 0 && !files?.hasIn : paths.length === 1;
  const { derivation, isCompressedFile } = input.container?.file ?? input.source;
  if (!isOwnBytes || task.adaptSource || derivation) return undefined;
  const isUnpacked = isPaired || isCompressedFile;
  const staged = paths.flatMap((path) => stagedFileOf(path, isUnpacked) ?? []);
  if (staged.length < paths.length) return undefined;
  if (!files?.hasIn) return { files: staged, pairFormat: isPaired ? input.format : undefined };
  // `{in}` is never packed, and its name must hide no other file.
  const path = isUnpacked ? withoutCompressionExtension(paths[0]!) : paths[0]!;
  return path === paths[0] || !existsSync(path) ? { files: [{ path }] } : undefined;
}

/** What stdin has in a run of a command that is known to open its input. */
export function stagedStdinOf({ files }: FilterWorker): StagedInput['stdin'] {
  return files?.hasIn ? 'nothing' : 'decoy';
}

/** `followsUnheldWork` is for a job that is cut late. */
export function heldSpecOf(
  spec: CommandSpec,
  job: StagedJob,
  { seesOwnChanges, opensInput, rules }: Holding,
  followsUnheldWork: boolean,
): CommandSpec {
  const hold = (worker: Worker): Worker => {
    if (worker.kind !== 'filter') return worker;
    const stageable = opensInput ? stageableOf(job, worker) : undefined;
    const staged = stageable && { ...stageable, stdin: stagedStdinOf(worker) };
    return { ...worker, staged, held: { seesOwnChanges, rules, followsUnheldWork } };
  };
  return { ...spec, worker: hold(spec.worker), laterWorker: spec.laterWorker && hold(spec.laterWorker) };
}

function stagedFileOf(path: string, isUnpacked: boolean): StagedFile | undefined {
  // A descriptor's name leads to another file in each process.
  const isNamed = !isStdin(path) && !isUrl(path) && !/^\/(dev\/(fd\/|stdin)|proc\/)/.test(path);
  const start = isNamed ? startOfFile(path) : undefined;
  if (!start) return undefined;
  const { mode, mtimeMs } = statSync(path);
  if (!isUnpacked || typeof compressionOf(start) === 'string') return { path, mode, mtimeMs };
  const packing = blockLengthAt(start, 0) === undefined ? packingShownBy(start)?.name : 'bgzf';
  return packing === undefined ? undefined : { path, packing, mode, mtimeMs };
}
