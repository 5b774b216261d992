// Runs on each container, archive and place that an input can have, which are killed and resumed until done.
import assert from 'node:assert/strict';
import { existsSync, readFileSync } from 'node:fs';
import { alignments } from '../support/alignments.js';
import { Sandbox, seq } from '../support/box.js';
import { ARROW_PYTHON, PRELUDE } from '../support/pyarrow.js';
import { killUntilDone } from './kills.js';

const SLOW_COPY = ['--', 'perl', '-pe', '$| = 1; select(undef, undef, undef, 0.004) unless ++$n % 25'];
const FILES = {
  lines: seq(12_000),
  'a.sam': alignments(12_000),
  'slow.sh': 'sleep 0.1; exec samtools view --no-PG -b -q 30 "$@"\n',
  'table.py': `${PRELUDE}pq.write_table(pa.table({"n": pa.array(range(9000), "int16")}), sys.argv[1], row_group_size=500)`,
  'rewrite.py': `${PRELUDE}pq.write_table(pq.ParquetFile(io.BytesIO(sys.stdin.buffer.read())).read(use_threads=False), sys.stdout.buffer)`,
  'show.py': `${PRELUDE}table = pq.read_table(sys.argv[1])\nprint(table.schema.types, table.to_pylist())`,
  'slow.py':
    'import time\ndef process_row(row):\n    if row["n"] % 25 == 0:\n        time.sleep(0.004)\n    return row\n',
};
const TEXT = { output: 'out', check: 'cmp out lines' };
const BAM = { make: 'samtools view -b -o a.bam a.sam', output: 'out.bam' };
const BAM_CHECK = (name) =>
  `samtools quickcheck ${name} && cmp <(samtools view ${name}) <(samtools view -q 30 a.bam)`;
const PARQUET = {
  make: `${ARROW_PYTHON} table.py a.parquet`,
  output: 'out.parquet',
  check: `a=$(${ARROW_PYTHON} show.py a.parquet) && [ "$a" = "$(${ARROW_PYTHON} show.py out.parquet)" ]`,
};

const CASES = {
  tar: { ...TEXT, make: 'tar czf a.tgz lines', args: ['a.tgz', ...SLOW_COPY] },
  'tar of several': {
    ...TEXT,
    make: 'split -l 5000 lines; tar cf a.tar x??',
    args: ['a.tar', '--as-one', ...SLOW_COPY],
  },
  folder: { ...TEXT, make: 'mkdir d; split -l 5000 lines d/', args: ['d', ...SLOW_COPY] },
  BAM: {
    ...BAM,
    check: BAM_CHECK('out.bam'),
    args: ['a.bam', '--range-size', '150k', '--', 'sh', 'slow.sh'],
    msMorePerLife: 300,
  },
  'BAM by its path': {
    ...BAM,
    output: 'out',
    check: BAM_CHECK('own.bam'),
    args: ['a.bam', '--range-size', '150k', '--', 'sh', 'slow.sh', '-o', 'own.bam', 'a.bam'],
    minWorkers: 2,
    msMorePerLife: 400,
  },
  'Parquet files': {
    ...PARQUET,
    args: ['a.parquet', '--split', '--range-size', '16k', '--', ARROW_PYTHON, 'rewrite.py'],
    msMorePerLife: 500,
  },
  'Parquet rows': { ...PARQUET, args: ['a.parquet', '--module', 'slow.py'] },
  S3: { ...TEXT, isOnS3: true, args: SLOW_COPY, msMorePerLife: 300 },
};

export const CONTAINER_CASES = Object.keys(CASES).length;

export async function containerRun(seed, totals, swift) {
  const [name, { make = '', output, check, args, isOnS3, ...how }] =
    Object.entries(CASES)[seed % CONTAINER_CASES];
  const box = new Sandbox(FILES);
  try {
    await box.sh(make);
    const place = isOnS3
      ? await inBucket(swift, box, `chaos-${seed}`)
      : { args: ['-o', output], isDone: () => existsSync(box.path(output)) };
    await killUntilDone(seed, box, { ...how, args: [...place.args, ...args], isDone: place.isDone }, totals);
    const checked = await box.sh(check);
    assert.equal(
      checked.status,
      0,
      `run ${seed}, on ${name}, differs from the serial run: ${checked.stderr}`,
    );
    totals[name] = (totals[name] ?? 0) + 1;
  } finally {
    box.remove();
  }
}

/** The output is copied into the sandbox as soon as the bucket has it. */
async function inBucket(swift, box, Bucket) {
  Object.assign(box.env, swift.envFor(box));
  await swift.ask('CreateBucket', { Bucket });
  await swift.ask('PutObject', { Bucket, Key: 'lines', Body: readFileSync(box.path('lines')) });
  async function isDone() {
    const output = await swift.read(Bucket, 'out');
    return output !== undefined && box.write('out', output) !== undefined;
  }
  return { args: [`s3://${Bucket}/lines`, '-o', `s3://${Bucket}/out`], isDone };
}
