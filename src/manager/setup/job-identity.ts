import { resolve } from 'node:path';
import { versionAt } from '../../input/changes/fingerprint.js';
import type { Format } from '../../model/format.js';
import type { Identity, InputVersion } from '../../model/identity.js';
import { inputName } from '../../model/stdin.js';
import { isUrl, publicPath } from '../../model/url.js';
import type { CommandSpec } from '../command/command-spec.js';
import type { CommandVersion } from '../command/command-version.js';
import type { JobOptions } from '../options.js';
import { inputNameOf, type Task } from '../task.js';
import { outputAffectingOptions, workersLocale } from './output-options.js';

export interface IdentityParts extends Omit<Identity, 'recipe'> {
  /** What names the command, and whatever else bears on the output and is no job option. */
  readonly terms: Identity['recipe'];
  readonly options?: JobOptions;
  readonly ignoresLocale?: boolean;
}

/** The identity of any output: a file's, a shard's, a watched file's or a flow's job's. */
export function identityOf({ terms, options = {}, ignoresLocale, ...parts }: IdentityParts): Identity {
  const locale = ignoresLocale ? undefined : { 'the locale': workersLocale() };
  return { recipe: { ...terms, ...outputAffectingOptions(options), ...locale }, ...parts };
}

export interface IdentifiedTask extends Omit<InputVersion, 'name'>, Pick<Identity, 'reads'> {
  readonly commandVersion: CommandVersion;
  readonly task: Task;
  readonly spec: CommandSpec;
  readonly unordered: boolean;
  /** Set where the output is packed. Through links, one output can have names that disagree on that. */
  readonly compression?: string;
  /** Set where the input has been opened. */
  readonly format?: Format;
  readonly derivation?: string;
}

export function identityOfTask(job: IdentifiedTask): Identity {
  const { task, spec, version, state, commandVersion, reads } = job;
  const given = inputNameOf(task);
  const isFile = task.input.kind === 'path' && !task.input.joined && given !== '-' && !isUrl(given);
  const name = isFile ? resolve(given) : `<${inputName(given)}>`;
  return identityOf({
    inputs: [{ name, version, state }],
    terms: termsOf(job),
    options: task.options,
    ignoresLocale: spec.worker.shipped?.ignoresLocale,
    files: commandVersion.digests,
    surroundings: commandVersion.surroundings,
    reads,
  });
}

/** `spec` has been prepared, so its pipes have been copied. */
export function termsOfCommand({ identity, worker }: CommandSpec): Record<string, string> {
  const terms = { ...identity };
  const pipeDigests = Object.values(worker.copies ?? {}).sort();
  if (pipeDigests.length > 0) terms['the digest of what it read from pipes'] = pipeDigests.join(' ');
  return terms;
}

function termsOf({
  task,
  spec,
  unordered,
  compression,
  format,
  derivation,
}: IdentifiedTask): Identity['recipe'] {
  const terms = termsOfCommand(spec);
  if (compression !== undefined) terms["the output's compression"] = compression;
  if (derivation !== undefined) terms['what is read of the input'] = derivation;
  const mate = task.input.kind === 'path' ? task.input.mate : undefined;
  if (mate !== undefined)
    terms['the paired file'] = isUrl(mate) ? publicPath(mate) : `${resolve(mate)} (${versionAt(mate)})`;
  // Only a command that is not known to go line by line may look at both mates.
  // FASTQ needs no term, since every run that can be resumed has kept its mates together.
  const needsRule = spec.header === 'stripped' && format?.kind !== 'fastq';
  const matesBy = needsRule ? format?.grouping?.matesBy : undefined;
  if (matesBy !== undefined) terms['the rule that keeps mates in one work'] = `by ${matesBy}`;
  if (unordered) terms['--unordered'] = 'given';
  return terms;
}
