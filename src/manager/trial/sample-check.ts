import { excerptsOf } from '../../commands/wording/verdict-text.js';
import { GangsawError } from '../../model/errors.js';
import type { Range } from '../../model/range.js';
import type { OutputCheck } from '../../output/output-check.js';
import type { SpoolView } from '../../output/spool.js';
import { firstDifferenceOf } from '../../trial/comparison.js';
import { differenceAt, likestLine, linesOf } from '../../trial/lines.js';
import type { RunSample } from '../../trial/ports.js';
import { DEFAULT_LIMITS, RUN_MS_MAX, succeeded, wasKilled } from '../../trial/sample-runs.js';
import type { TriedSample } from './stored-sample.js';

/**
 * Another place than the trial's, so that an output which depends on the GANGSAW_ variables comes out
 * differently.
 */
const OTHER_POSITION = { start: 1, line: 2, slot: 1, attempt: 2 };

export interface SampleCheckOptions extends TriedSample {
  /** Whether every work's output will be seen here, in the input's order. */
  readonly seesAllInOrder: boolean;
  readonly runSample: RunSample;
}

/**
 * Checks a job's real output against the trial's, since one rare record can change what a whole work prints.
 */
export class SampleCheck implements OutputCheck {
  readonly #options: SampleCheckOptions;
  /** The lines that are still to turn up, the next one last. */
  readonly #awaited: string[];
  /** The header that the job's output has kept. */
  #keptHeader: Buffer | undefined;
  #isOff = false;
  #endsEarly = false;

  constructor(options: SampleCheckOptions) {
    const { evidence, isOwnSample, seesAllInOrder } = options;
    this.#options = options;
    const { answers } = evidence;
    this.#awaited =
      isOwnSample && seesAllInOrder && answers.kind === 'inOrder' ? answers.lines.toReversed() : [];
    if (isOwnSample) this.#keptHeader = evidence.headerOutput;
  }

  async checkWork(work: Range, output: SpoolView, strippedBytes: number): Promise<void> {
    if (this.#isOff) return;
    const complaint = this.#checkHeader(output, strippedBytes) ?? this.#checkAnswers(work, output);
    if (complaint !== undefined) await this.#failUnlessOutputVaries(complaint);
  }

  skipWork(): void {
    this.#awaited.length = 0;
  }

  expectNoMore(): void {
    this.skipWork();
    this.#endsEarly = true;
  }

  async checkEnd(): Promise<void> {
    const missing = this.#awaited.at(-1);
    if (!this.#isOff && missing !== undefined) await this.#failUnlessOutputVaries(missingText(missing));
  }

  #checkHeader(output: SpoolView, strippedBytes: number): string | undefined {
    const headerLines = linesOf(this.#options.evidence.headerOutput).length;
    if (headerLines === 0 || strippedBytes === 0) return undefined;
    const stripped = output.read(0, strippedBytes);
    this.#keptHeader ??= stripped;
    if (stripped.equals(this.#keptHeader)) return undefined;
    const { whole = 'nothing', parts = 'nothing' } = excerptsOf(
      firstDifferenceOf(this.#keptHeader, stripped),
    );
    return `a work's output starts with ${parts}, and not with the header ${whole}`;
  }

  #checkAnswers({ start, end }: Range, output: SpoolView): string | undefined {
    const { evidence, isOwnSample } = this.#options;
    let from = 0;
    for (let line = this.#awaited.at(-1); line !== undefined; line = this.#awaited.at(-1)) {
      from = endOfLines(output, line, from);
      if (from < 0) return undefined;
      this.#awaited.pop();
    }
    if (!isOwnSample || this.#endsEarly || evidence.answers.kind !== 'byRecord') return undefined;
    for (const { offset, text } of evidence.answers.answers) {
      if (offset < start || offset >= end) continue;
      from = endOfLines(output, text, from);
      if (from < 0) return missingText(text, output);
    }
    return undefined;
  }

  /**
   * A false alarm hours into a run is as bad as a miss, so the command is first shown to print the same each
   * time.
   */
  async #failUnlessOutputVaries(complaint: string): Promise<void> {
    const { evidence, runSample } = this.#options;
    const request = {
      input: evidence.input,
      position: OTHER_POSITION,
      limitMs: 3 * DEFAULT_LIMITS.limitMs,
      readingMsMax: 3 * RUN_MS_MAX,
      seesOwnChanges: true,
    };
    const again = await runSample(request).result;
    const isSame = succeeded(again) && again.output.equals(evidence.output);
    this.#isOff = !isSame && !wasKilled(again);
    if (this.#isOff) return;
    throw new GangsawError(
      `${complaint}. So what the command prints for a record depends on the others in its work, and this ` +
        "would not be the serial run's output. To accept that, give --split, with --resume if there is " +
        'an -o file',
    );
  }
}

/** `output` is that of the work which should have printed `text`, where that work is known. */
function missingText(text: string, output?: SpoolView): string {
  const differences = linesOf(Buffer.from(text, 'latin1')).map((line) =>
    differenceAt(0, line, output && likestLine(line, linesIn(output))),
  );
  const difference =
    differences.find(({ whole, parts }) => whole !== parts) ?? differenceAt(0, text, undefined);
  const { whole, parts } = excerptsOf(difference);
  const instead =
    parts === undefined ? 'the real run has not' : `the nearest line of the real run is ${parts}`;
  return `the trial printed ${whole} for one of the records, and ${instead}`;
}

function* linesIn(output: SpoolView): Generator<string> {
  let unfinished = '';
  for (const chunk of output.chunks()) {
    const lines = linesOf(chunk);
    // A line that is longer than a chunk is too long to be an answer, and is not kept whole.
    const rest = lines.at(-1)?.endsWith('\n') ? undefined : lines.pop();
    for (const [index, line] of lines.entries()) yield index === 0 ? unfinished + line : line;
    unfinished = rest ?? '';
  }
  if (unfinished) yield unfinished;
}

/** The offset after the first place at or past `from` where `text` starts a line, or -1. */
function endOfLines(output: SpoolView, text: string, from: number): number {
  const wanted = Buffer.from(`\n${text}`, 'latin1');
  // `from` starts a line, so a newline stands for the byte before it.
  let carried = wanted.subarray(0, 1);
  let chunkStart = from;
  for (const chunk of output.chunks(from)) {
    const seam = Buffer.concat([carried, chunk.subarray(0, wanted.length)]);
    const inSeam = seam.indexOf(wanted);
    if (inSeam >= 0) return chunkStart - carried.length + inSeam + wanted.length;
    const inChunk = chunk.indexOf(wanted);
    if (inChunk >= 0) return chunkStart + inChunk + wanted.length;
    carried = Buffer.concat([carried, chunk.subarray(-wanted.length)]).subarray(-wanted.length);
    chunkStart += chunk.length;
  }
  return -1;
}
