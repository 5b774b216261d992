import { writeFileSync } from 'node:fs';
import { Input } from '../input/input.js';
import { describeSource, openSource } from '../input/open-source.js';
import { readRange } from '../input/read.js';
import { formatFor } from '../manager/format-for.js';
import type { Manager } from '../manager/manager.js';
import type { JobOptions } from '../manager/options.js';
import { asOneWork, commandSpecOf } from '../manager/command-spec.js';
import { inOrderTo } from '../manager/task.js';
import { Guard } from '../posix/guard.js';
import { GangsawError, reasonOf } from '../model/errors.js';
import type { FormatName } from '../records/formats.js';
import { MiB } from '../model/limits.js';
import { shellQuote } from '../model/text.js';
import { publicPath } from '../model/url.js';
import { collecting } from '../output/collecting.js';

const SAMPLE_RECORDS = 500;
const SAMPLE_BYTES = 4 * MiB;
/** Uneven, so that a cut does not fall on a round number of records by luck. */
const WORKS = 3.7;

export interface Run {
  readonly output: Buffer;
  readonly works: number;
  readonly error?: string;
}

export interface Finding {
  readonly records: number;
  readonly whole: Run;
  readonly split: Run;
  readonly agrees: boolean;
  /** The flags with which they agree. */
  readonly mend?: string;
  /** Two whole runs differ from each other. */
  readonly erratic?: boolean;
}

/**
 * Runs the start of a file whole and split, and if they differ,
 * looks for the flags that would make them agree.
 */
export async function check(manager: Manager, path: string, given: JobOptions): Promise<Finding> {
  const sample = await sampleOf(manager, path, given);
  const options = { ...given, format: sample.format };
  const samplePath = manager.host.temp.tempPath();
  writeFileSync(samplePath, sample.bytes, { mode: 0o600 });
  const rangeSize = given.rangeSize ?? Math.ceil(Math.max(1, sample.bytes.length) / WORKS);
  const run = async (changes: JobOptions, whole: boolean = false): Promise<Run> => {
    const result = await runOnce(
      manager,
      samplePath,
      { ...options, rangeSize, retries: 0, ...changes },
      whole,
    );
    return { ...result, error: result.error?.replaceAll(samplePath, publicPath(path)) };
  };

  const whole = await run({}, true);
  if (whole.error !== undefined) return { records: sample.records, whole, split: whole, agrees: false };
  const matches = ({ output, error }: Run): boolean => error === undefined && output.equals(whole.output);
  const split = await run({});
  const finding = { records: sample.records, whole, split, agrees: matches(split) };
  if (finding.agrees) return finding;
  if (!matches(await run({}, true))) return { ...finding, erratic: true };
  for (const changes of candidates(whole.output)) {
    if (matches(await run(changes))) return { ...finding, mend: flagsOf(changes) };
  }
  return finding;
}

function candidates(expected: Buffer): JobOptions[] {
  const lines = expected.toString('latin1').split('\n').length - 1;
  const merges = [
    'sort',
    'sort -n',
    'sort -r',
    'sort -rn',
    'sort -u',
    "awk '!seen[$0]++'",
    'uniq',
    `head -n ${lines}`,
    `tail -n ${lines}`,
  ];
  return [
    { merge: 'sum' },
    { header: 1 },
    { header: 0 },
    { header: 1, outputHeader: 1 },
    { header: 1, merge: 'sum' },
    ...merges.map((merge) => ({ merge })),
    // The largest or the smallest of one number from each work.
    ...(lines === 1 ? ['sort -g | tail -n 1', 'sort -g | head -n 1'].map((merge) => ({ merge })) : []),
  ];
}

function flagsOf({ merge, header, outputHeader }: JobOptions): string {
  const flags = { '--header': header, '--output-header': outputHeader, '--merge': merge };
  return Object.entries(flags)
    .flatMap(([flag, value]) => (value === undefined ? [] : `${flag} ${shellQuote(String(value))}`))
    .join(' ');
}

async function sampleOf(
  manager: Manager,
  path: string,
  options: JobOptions,
): Promise<{ bytes: Buffer; records: number; format: FormatName }> {
  const guard = Guard.hold();
  const { store } = manager.host;
  let source: Input['source'] | undefined;
  try {
    source = await openSource(describeSource(path, options), { guard, spill: store.spill });
    const format = await formatFor(path, source, options, await commandSpecOf(options));
    const input = await Input.read(source, format, options, true);
    let [end, records] = [0, 0];
    for (; records < SAMPLE_RECORDS && end < SAMPLE_BYTES; records++) {
      const next = await input.cutter.next(end, end + (options.format === 'bytes' ? 1024 : 1));
      if (next === end) break;
      end = next;
    }
    // A file that is never cut may not be cut short just anywhere.
    return {
      bytes: await readRange(source, {
        start: 0,
        end: input.indivisible === undefined ? end : end + (end % 2),
      }),
      records,
      format,
    };
  } catch (error) {
    throw new GangsawError(`${publicPath(path)}: ${reasonOf(error)}`);
  } finally {
    source?.close();
    await guard.release();
  }
}

async function runOnce({ host }: Manager, path: string, options: JobOptions, whole: boolean): Promise<Run> {
  const { destination, bytes } = collecting();
  const spec = await commandSpecOf(options);
  const job = host.submit({
    input: { kind: 'path', path },
    output: inOrderTo(destination),
    options,
    spec: () => Promise.resolve(whole ? asOneWork(spec, 'the check') : spec),
  });
  const { works, error } = await job.summary;
  if (host.stopped) throw host.stopped.reason;
  return { output: bytes(), works, error };
}
