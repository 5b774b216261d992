import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { alignments } from '../test/support/alignments.js';
import { ARROW_PYTHON, PRELUDE } from '../test/support/pyarrow.js';
import { DIRECTORY, input } from './inputs.js';
import { largestMiB, race, run } from './measure.js';
import { figure, times } from './print.js';

const ROWS = 3_000_000;
/** Writes the same rows to both files, in pyarrow's own row groups of about a million. */
const TABLE = `${PRELUDE}import random, pyarrow.csv
random.seed(1)
ids = range(${ROWS})
table = pa.table({
    "id": ids,
    "user": [f"user-{random.randrange(10**6)}" for _ in ids],
    "country": random.choices(["de", "fr", "gb", "us"], k=len(ids)),
    "price": [random.randrange(10**5) / 100 for _ in ids],
    "count": random.choices(range(100), k=len(ids)),
    "at": pa.array([17 * 10**11 + 977 * n for n in ids], pa.timestamp("ms")),
})
pq.write_table(table, sys.argv[1])
pyarrow.csv.write_csv(table, "orders.csv")
`;
const PICKING = 'def process_row(row):\n    if row["user"].endswith("77"):\n        return str(row["id"])\n';

function orders() {
  writeFileSync(join(DIRECTORY, 'orders.py'), TABLE);
  return input('orders.parquet', (path) => run(`${ARROW_PYTHON} orders.py '${path}'`));
}

/** Reads of 150 bases, which pack about 3.5 to 1, as real ones do. */
function reads() {
  return input('reads.bam', (path) => {
    writeFileSync(join(DIRECTORY, 'part.sam'), alignments(400_000, 150, 1, 2 ** 20));
    const copies = '$(yes part.bam | head -n $((1000000000 / $(stat -c %s part.bam) + 1)))';
    run(`samtools view -b -o part.bam part.sam; samtools cat -o '${path}' ${copies}; rm part.[sb]am`);
  });
}

export const CONTAINER_ROWS = {
  'parquet-rows'() {
    const file = orders();
    writeFileSync(join(DIRECTORY, 'picking.py'), PICKING);
    const seconds = race(
      {
        CSV: 'gangsaw orders.csv --module picking.py >out',
        Parquet: `gangsaw ${file} --module picking.py >out`,
      },
      undefined,
      3,
    );
    times(`a Python process_row on ${ROWS} rows of six columns`, seconds);
    figure('the rate on Parquet, over that on CSV', seconds.CSV / seconds.Parquet, { atLeast: 0.5 });
    figure('peak MiB', largestMiB(`${file} --module picking.py -o out`), { digits: 0 });
    const writing = run(`gangsaw ${file} --as jsonl -o copy.parquet -- cat`);
    figure('thousand rows a second from Parquet through cat to Parquet', ROWS / writing / 1000, {
      digits: 0,
    });
  },

  bam() {
    const file = reads();
    const command = 'samtools view -q 30';
    const seconds = race(
      { serial: `${command} <${file} >out`, gangsaw: `gangsaw ${file} -- ${command} >out` },
      undefined,
      3,
    );
    times(`${command}, 1 GB of BAM`, seconds);
    figure('over the serial run', seconds.gangsaw / seconds.serial, { atMost: 0.7 });
  },
};
