import t from 'tap';
import { Random } from '../support/random.js';
import { Driver } from './driver.js';

const MiB = 1024 * 1024;

/**
 * Runs a job whose worker reads all of its work at once, and gives how long each work took.
 * The worker spends `startMs` before it reads, and `loadMs` after.
 */
function workTimes({ shape, records, recordBytes = 10, recordMs, startMs = 0, loadMs = 0, workers = 4 }) {
  const size = records * recordBytes;
  const driver = new Driver({ workers, recordBytes }).submit({ size, ...shape });
  const endsMs = new Map();
  const times = [];
  let isSized = shape.size !== Infinity;
  while (driver.running.length > 0) {
    if (!isSized && driver.running.some(({ range }) => range.end >= size)) {
      isSized = true;
      driver.tell({ kind: 'sized', job: 1, size });
    }
    for (const start of driver.running.filter((running) => !endsMs.has(running))) {
      const bytes = Math.min(size, start.range.end) - start.range.start;
      times.push(startMs + loadMs + (bytes / recordBytes) * recordMs());
      endsMs.set(start, driver.nowMs + times.at(-1));
    }
    const [first] = driver.running.toSorted((one, other) => endsMs.get(one) - endsMs.get(other));
    driver.nowMs = endsMs.get(first);
    driver.end(first, { kind: 'done', startupMs: shape.style === 'persistent' ? undefined : startMs });
  }
  return times;
}

t.test('no work of a slow command that swallows its input takes much over 3 s', async (t) => {
  const random = new Random(1);
  for (const style of ['filter', 'persistent']) {
    for (const meanMs of [0.01, 5, 85, 400, 1000]) {
      const times = workTimes({
        shape: { style, savesSlowWork: true },
        records: Math.ceil(200_000 / meanMs),
        recordMs: () => meanMs * (0.95 + 0.1 * random.next()),
        startMs: style === 'filter' ? 200 : 0,
      });
      t.ok(Math.max(...times) <= 3500, `a ${style} at ${meanMs} ms a record: ${Math.max(...times)} ms`);
    }
  }
});

t.test('a slow start is still a small share of the run', async (t) => {
  for (const fixed of [{ startMs: 3000 }, { loadMs: 3000 }]) {
    const times = workTimes({ shape: { savesSlowWork: true }, records: 4e6, recordMs: () => 1, ...fixed });
    const share = (3000 * times.length) / times.reduce((sum, ms) => sum + ms);
    t.ok(share < 0.17, `with ${Object.keys(fixed)[0]}, the starts are ${share} of the time`);
  }
});

t.test('a slow starter is started no more often on a packed input than on a plain one', async (t) => {
  for (const sizeMiB of [40, 200, 3000]) {
    const job = { records: sizeMiB * 1024, recordBytes: 1024, recordMs: () => 0.1, startMs: 2000 };
    const plain = workTimes({ ...job, shape: {} }).length;
    const estimatedSize = 0.95 * sizeMiB * MiB;
    const packed = workTimes({ ...job, shape: { size: Infinity, estimatedSize } }).length;
    t.ok(packed <= plain, `${sizeMiB} MiB: ${packed} starts against ${plain}`);
  }
});
