import { reasonOf } from '../../model/errors.js';
import { MiB } from '../../model/limits.js';
import { findProgram } from '../../posix/processes/find-program.js';
import type { Guard } from '../../posix/processes/guard.js';
import { Helper } from '../../posix/processes/helper.js';
import type { Programs } from '../../records/compressions.js';
import { damaged } from './damaged.js';

export interface DecompressorRun {
  /** The compression's name. */
  readonly name: string;
  readonly programs: Programs;
  readonly guard: Guard;
  readonly onStart: (helper: Helper) => void;
}

/** Decompresses through the first of a compression's programs that is installed. */
export async function* throughProgram(
  { name, programs, guard, onStart }: DecompressorRun,
  compressed: AsyncIterable<Buffer>,
): AsyncGenerator<Buffer> {
  let firstStderrLine: string | undefined;
  const onStderr = (lines: Buffer): void => {
    firstStderrLine ||= lines.toString().trim().split('\n')[0];
  };
  const argv = programs.parallel && findProgram(programs.parallel[0]) ? programs.parallel : programs.usual;
  const [program] = argv;
  const ifMissing =
    `it is packed with ${name}, which is not installed; ` +
    `install ${program}, or use --format bytes to leave it packed`;
  const helper = await Helper.start({ argv, guard, onStderr, pipeBytes: MiB }, ifMissing);
  onStart(helper);
  let readFailure: { error: unknown } | undefined;
  async function feedHelper(): Promise<void> {
    try {
      for await (const chunk of compressed) await helper.write(chunk);
    } catch (error) {
      readFailure = { error };
    }
    helper.endInput();
  }
  const feeding = feedHelper();
  try {
    yield* helper.output(program);
  } catch (error) {
    // A failure to read the compressed bytes makes them look cut short.
    throw readFailure ? readFailure.error : damaged(name, firstStderrLine || reasonOf(error));
  }
  await feeding;
  if (readFailure) throw readFailure.error;
}
