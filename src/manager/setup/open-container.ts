// When an input is read as a container, whose works are each a valid file.
import { analysisOf } from '../../commands/split-plan.js';
import type { Container } from '../../input/containers/container.js';
import { Input } from '../../input/input.js';
import { readStart } from '../../input/read-start.js';
import type { SourceResources } from '../../input/sources/stored-input.js';
import { GangsawError } from '../../model/errors.js';
import type { ContainerName } from '../../model/format.js';
import type { Source } from '../../model/source.js';
import { containerShownBy } from '../../records/binary.js';
import type { CommandSpec } from '../command/command-spec.js';
import type { JobOptions } from '../options.js';

const TITLES: Record<ContainerName, string> = { bam: 'BAM' };

export interface ContainerRequest {
  readonly options: JobOptions;
  readonly spec: CommandSpec;
  readonly resources: SourceResources;
  /** The run has a --rejects file. */
  readonly hasRejects: boolean;
}

/** Unset for any other input, and where the command is to get the file's bytes as it would any others. */
export async function readContainer(source: Source, request: ContainerRequest): Promise<Input | undefined> {
  const { options, spec, resources } = request;
  const isAsked = options.format !== undefined && options.format in TITLES;
  if (!isAsked && (options.format ?? options.delimiter) !== undefined) return undefined;
  const name = containerShownBy(await readStart(source, 1));
  if (isAsked && name !== options.format)
    throw new GangsawError(`it is not a ${TITLES[options.format as ContainerName]} file`);
  if (!name) return undefined;
  if (spec.worker.module !== undefined)
    throw new GangsawError(
      'a module cannot read BAM; give it SAM: samtools view -h FILE | gangsaw - --module …',
    );
  if (!takesWholeFiles(spec)) return undefined;
  const obstacle = obstacleTo(name, source, request);
  if (obstacle === undefined) return Input.ofContainer(await open(name, source, resources));
  const whole = new Input(source);
  whole.indivisible = obstacle;
  return whole;
}

/** A command that is known to go by lines or bytes gives the serial result only on the file's own bytes. */
function takesWholeFiles({ worker, splitRequest, each, header }: CommandSpec): boolean {
  if (worker.shipped || worker.streaming || each || header === 'first') return false;
  return analysisOf(splitRequest)?.reads === undefined;
}

/** Why the job must be one work on the file as it is, if it must. */
function obstacleTo(name: ContainerName, source: Source, request: ContainerRequest): string | undefined {
  const { header, groupBy, recordStart, linesPerRecord, paired } = request.options;
  if (source.parts) return `--as-one joins ${TITLES[name]} files as cat does`;
  if (request.hasRejects) return `--rejects cannot hold the records of a ${TITLES[name]} file`;
  const hasRuleOfText = paired === true || (header ?? groupBy ?? recordStart ?? linesPerRecord) !== undefined;
  return hasRuleOfText ? `the flags that keep records together do not apply to ${TITLES[name]}` : undefined;
}

async function open(_name: ContainerName, source: Source, resources: SourceResources): Promise<Container> {
  return (await import('../../input/containers/bam.js')).BamInput.open(source, resources);
}
