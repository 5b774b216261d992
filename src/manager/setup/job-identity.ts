import { resolve } from 'node:path';
import { versionAt } from '../../input/changes/fingerprint.js';
import type { FileState } from '../../model/file-state.js';
import type { Format } from '../../model/format.js';
import { inputName } from '../../model/stdin.js';
import { isUrl, publicPath } from '../../model/url.js';
import type { JobIdentity } from '../../protocol/journal-entries.js';
import type { CommandSpec } from '../command/command-spec.js';
import type { CommandVersion } from '../command/command-version.js';
import { inputNameOf, type Task } from '../task.js';
import { outputAffectingOptions, workersLocale } from './output-options.js';

export interface IdentityParts {
  readonly task: Task;
  readonly spec: CommandSpec;
  readonly commandVersion: CommandVersion;
  readonly unordered: boolean;
  readonly version: string | undefined;
  readonly state: FileState | undefined;
  /** Set where the output is packed. Through links, one output can have names that disagree on that. */
  readonly compression?: string;
  /** Set where the input has been opened. */
  readonly format?: Format;
}

/** All that a job's output depends on, for its journal. */
export function identityOf(parts: IdentityParts): JobIdentity {
  const { task, spec, commandVersion, unordered, version, state, compression } = parts;
  const { worker } = spec;
  const ignoresLocale = worker.shipped?.ignoresLocale;
  const pipeDigests = Object.values(worker.copies ?? {}).sort();
  const name = inputNameOf(task);
  const isFile = task.input.kind === 'path' && !task.input.joined && name !== '-' && !isUrl(name);
  return {
    input: isFile ? resolve(name) : `<${inputName(name)}>`,
    version,
    state,
    recipe: {
      ...spec.identity,
      ...(pipeDigests.length === 0 ? {} : { 'the digest of what it read from pipes': pipeDigests.join(' ') }),
      ...(compression === undefined ? {} : { "the output's compression": compression }),
      ...mateTermsOf(task),
      ...cutTermsOf(parts),
      ...outputAffectingOptions(task.options, unordered),
      ...(ignoresLocale ? {} : { 'the locale': workersLocale() }),
    },
    files: commandVersion.digests,
  };
}

/**
 * A run that cut between mates cannot be built on by a command that may look at both. FASTQ needs no term:
 * only release 0.1.0 parted its mates, and that release's journals are told by other means.
 */
function cutTermsOf({ format, spec }: IdentityParts): Record<string, string> {
  const matesBy = format?.kind === 'fastq' ? undefined : format?.grouping?.matesBy;
  if (matesBy === undefined || spec.header !== 'stripped') return {};
  return { 'the rule that keeps mates in one work': `by ${matesBy}` };
}

function mateTermsOf({ input }: Task): Record<string, string> {
  const mate = input.kind === 'path' ? input.mate : undefined;
  if (mate === undefined) return {};
  return { 'the paired file': isUrl(mate) ? publicPath(mate) : `${resolve(mate)} (${versionAt(mate)})` };
}
