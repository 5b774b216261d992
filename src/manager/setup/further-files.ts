import { extname } from 'node:path';
import type { Input } from '../../input/input.js';
import type { FileState } from '../../model/file-state.js';
import type { Destination } from '../../output/destination.js';
import { FurtherOutputs } from '../../output/further-outputs.js';
import { HeaderStripper, type Stripper } from '../../output/header.js';
import { withoutCompressionExtension } from '../../records/compressions.js';
import type { CommandSpec } from '../command/command-spec.js';
import type { Context } from '../engine/context.js';
import { repeatsHeader } from './shape.js';

/** Gives `{out}` the extension of the file that the output is for. */
export function withOutExtension(spec: CommandSpec, { path }: Destination): CommandSpec {
  const { worker } = spec;
  if (worker.kind !== 'filter' || !worker.files?.hasOut || path === undefined) return spec;
  const outExtension = extname(withoutCompressionExtension(path));
  if (outExtension === '') return spec;
  return { ...spec, worker: { ...worker, files: { ...worker.files, outExtension } } };
}

/** Opens the FILE of each `{out:FILE}`, if the job has any. `inputs` are the files that the job reads. */
export async function openFurtherOutputs(
  context: Context,
  job: { spec: CommandSpec; destination: Destination; inputs: readonly FileState[] },
): Promise<FurtherOutputs | undefined> {
  const destinations = furtherFilesOf(job.spec).map((path) => context.openFurther(job.destination, path));
  if (destinations.length === 0) return undefined;
  for (const destination of destinations) {
    const sink = await destination.sink;
    destination.addJob();
    for (const input of job.inputs) sink.noteInput?.(input);
  }
  return new FurtherOutputs(destinations, context.store);
}

/** How each further output loses its header, in a job that is cut. */
export function furtherStrippersFor(spec: CommandSpec, input: Input): (Stripper | undefined)[] {
  const stripping = (outputHeaderLines: number | undefined): HeaderStripper =>
    new HeaderStripper({
      inputHeader: input.header,
      outputHeaderLines,
      firstLine: undefined,
      printsPairs: false,
    });
  const givenLines = spec.splitRequest?.outputHeader;
  return furtherFilesOf(spec).map((file) => {
    const triedLines = spec.furtherHeaders?.[file];
    if (triedLines !== undefined) return stripping(triedLines);
    if (givenLines !== undefined) return onlyWhereRepeated(stripping(givenLines));
    return repeatsHeader(spec, input) ? stripping(undefined) : undefined;
  });
}

/** A trial's run writes no file. Its outputs stay together, for the trial to take apart. */
function furtherFilesOf({ worker }: CommandSpec): readonly string[] {
  return worker.kind === 'filter' && !worker.confined ? (worker.files?.further ?? []) : [];
}

/** --output-header is about the main output. Another has a header only if its works' outputs start alike. */
function onlyWhereRepeated(stripper: Stripper): Stripper {
  return {
    firstLine: undefined,
    bytesToStrip: (output, isFirstWork, headerOutput) => {
      const bytes = stripper.bytesToStrip(output, isFirstWork, headerOutput);
      const { firstLine } = stripper;
      return firstLine?.equals(output.read(0, firstLine.length)) ? bytes : 0;
    },
  };
}
