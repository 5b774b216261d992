// What a command gets of a Parquet or BAM file: its rows, a valid file for each work, or its bytes as they
// are.
import { analysisOf } from '../../commands/split-plan.js';
import { openedFrom } from '../../input/contents.js';
import { Input } from '../../input/input.js';
import { readStart } from '../../input/read-start.js';
import type { SourceResources } from '../../input/sources/stored-input.js';
import { GangsawError } from '../../model/errors.js';
import type { ContainerName } from '../../model/format.js';
import type { Source } from '../../model/source.js';
import { containerShownBy } from '../../records/binary.js';
import type { CommandSpec } from '../command/command-spec.js';
import type { JobOptions } from '../options.js';

const TITLES: Record<ContainerName, string> = { parquet: 'Parquet', bam: 'BAM' };
const ROWS_ADVICE = '--as jsonl would give the command its rows';

export interface ContainerRequest {
  readonly options: JobOptions;
  readonly spec: CommandSpec;
  readonly resources: SourceResources;
  /** The run has a --rejects file. */
  readonly hasRejects: boolean;
}

/** A Parquet file's rows, where the command takes those, or else the file. A failure closes the file. */
export async function rowsIfWanted(
  file: Source,
  options: JobOptions,
  { worker, each }: CommandSpec,
  resources: SourceResources,
): Promise<Source> {
  const isModule = worker.module !== undefined;
  if (!options.as && !isModule && !each) return file;
  return openedFrom(file, resources, async () => {
    const name = await containerOf(file, options);
    if (name === 'parquet' || isStumpOfParquet(file)) {
      const { openRows } = await import('../../input/containers/parquet-rows.js');
      return openRows(file, isModule ? 'module' : 'command', resources);
    }
    if (name === 'bam' && isModule)
      throw new GangsawError(
        'a module cannot read BAM; pipe it SAM: samtools view -h FILE | gangsaw - --module …',
      );
    if (options.as && file.available > 0)
      throw new GangsawError('--as jsonl needs a Parquet file, and this is none');
    return file;
  });
}

/** Unset for any other input, and where the command is to get the file's bytes as it would any others. */
export async function readContainer(file: Source, request: ContainerRequest): Promise<Input | undefined> {
  const { options, spec, resources } = request;
  const name = file.table ? undefined : await containerOf(file, options);
  if (!name || !takesWholeFiles(spec)) return undefined;
  if (file.parts)
    throw new GangsawError(
      `${TITLES[name]} files cannot be read as one; without --as-one, -o NAME.${name} joins their outputs`,
    );
  const obstacle = obstacleTo(name, request);
  if (obstacle !== undefined)
    return asOneWork(file, name === 'parquet' ? `${obstacle} (${ROWS_ADVICE})` : obstacle);
  if (name === 'bam') {
    const { BamInput } = await import('../../input/containers/bam.js');
    return Input.ofContainer(await BamInput.open(file, resources));
  }
  const { readFooter } = await import('../../input/containers/parquet-file.js');
  const { ParquetInput } = await import('../../input/containers/parquet.js');
  const footer = await readFooter(file);
  const { rangeIndexOf } = await import('../../containers/parquet/range-index.js');
  if (rangeIndexOf(footer))
    return asOneWork(file, `its pandas index is stored only for the whole file (${ROWS_ADVICE})`);
  const isCutByCount = footer.rows > 0 && (options.batch ?? options.rate) !== undefined;
  if (footer.groups.length > 1 || isCutByCount) return Input.ofContainer(new ParquetInput(file, footer));
  return asOneWork(file, `it has one row group (--batch N would give each work N rows, and ${ROWS_ADVICE})`);
}

/** A writer that has crashed often leaves too few bytes to tell a format by. */
function isStumpOfParquet({ size, contentName, description }: Source): boolean {
  return size <= 'PAR1'.length && /\.parquet$/i.test(contentName ?? description?.path ?? '');
}

/** Unset too where a flag says how else the file is to be cut. */
async function containerOf(
  file: Source,
  { format, delimiter }: JobOptions,
): Promise<ContainerName | undefined> {
  const asked = format === 'parquet' || format === 'bam' ? format : undefined;
  if (!asked && (format ?? delimiter) !== undefined) return undefined;
  const name = containerShownBy(await readStart(file, 1));
  if (asked && name !== asked) throw new GangsawError(`it is not a ${TITLES[asked]} file`);
  return name;
}

/** A command that is known to go by lines or bytes gives the serial result only on the file's own bytes. */
function takesWholeFiles({ worker, splitRequest, each, header }: CommandSpec): boolean {
  if (worker.shipped || worker.streaming || each || header === 'first') return false;
  return analysisOf(splitRequest)?.reads === undefined;
}

/** Why the job must be one work on the file as it is, if it must. */
function obstacleTo(name: ContainerName, request: ContainerRequest): string | undefined {
  const { header, groupBy, recordStart, linesPerRecord, paired, cache } = request.options;
  if (request.hasRejects) return `--rejects cannot hold the records of a ${TITLES[name]} file`;
  // A cache knows a work by its records' bytes, which for Parquet are only the rows' numbers.
  if (cache !== undefined && name === 'parquet') return '--cache can keep only all of a Parquet file';
  const hasRuleOfText = paired === true || (header ?? groupBy ?? recordStart ?? linesPerRecord) !== undefined;
  return hasRuleOfText ? `the flags that keep records together do not apply to ${TITLES[name]}` : undefined;
}

function asOneWork(file: Source, reason: string): Input {
  const input = new Input(file);
  input.indivisible = reason;
  return input;
}
