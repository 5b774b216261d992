// How each work's outputs lose what the command prints for the header.
import type { JobPlan } from '../../commands/job-plan.js';
import type { Input } from '../../input/input.js';
import { ColumnNamesStripper } from '../../output/column-names.js';
import { HeaderStripper, type Stripper } from '../../output/header.js';
import type { CommandSpec } from '../command/command-spec.js';

export interface StrippedJob {
  readonly plan: JobPlan;
  readonly spec: CommandSpec;
  readonly input: Input;
}

/** For the main output. `firstLine` is the stripper's own in a run that is being resumed. */
export function stripperFor({ plan, spec, input }: StrippedJob, firstLine?: Buffer): Stripper | undefined {
  if (spec.announcesColumns) return new ColumnNamesStripper(firstLine);
  const { mayBePrinted, outputLines } = plan.header;
  // A command may print a banner for an input that has no header.
  if (!mayBePrinted && !outputLines) return undefined;
  return new HeaderStripper({
    inputHeader: input.header,
    outputHeaderLines: outputLines,
    firstLine,
    answersEachBatch: spec.answersEachBatch,
    printsPairs: spec.worker.streaming !== undefined,
  });
}

/** For the output of `{out:FILE}`. */
export function furtherStripperFor({ plan, spec, input }: StrippedJob, file: string): Stripper | undefined {
  const stripping = (outputHeaderLines: number | undefined): HeaderStripper =>
    new HeaderStripper({
      inputHeader: input.header,
      outputHeaderLines,
      firstLine: undefined,
      printsPairs: false,
    });
  const triedLines = plan.header.furtherLines?.[file];
  const givenLines = spec.splitRequest?.outputHeader;
  if (triedLines !== undefined) return stripping(triedLines);
  if (givenLines !== undefined) return onlyWhereRepeated(stripping(givenLines));
  return plan.header.isRepeated ? stripping(undefined) : undefined;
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
