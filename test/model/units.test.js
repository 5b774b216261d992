import t from 'tap';
import {
  formatCount,
  formatDuration,
  formatLines,
  formatSize,
  parseDuration,
  parseSize,
  plural,
} from '../../dist/lib/src/model/units.js';

t.test('sizes are powers of 1024, however they are typed', async (t) => {
  const sizes = { 1: 1, '64k': 65_536, '64 KB': 65_536, ' 8M ': 8 * 2 ** 20, '1.5GiB': 1.5 * 2 ** 30 };
  for (const [text, bytes] of Object.entries(sizes)) t.equal(parseSize(text), bytes, `'${text}'`);
  for (const text of ['', '0', '0.5', '-1', '1e3', '8x', 'k'])
    t.throws(() => parseSize(text), { message: /is not a size/, status: 2 }, `'${text}' is refused`);
});

t.test('a duration with no unit is seconds', async (t) => {
  const durations = { '500ms': 500, 30: 30_000, '.5s': 500, '2 MIN': 120_000, '1h': 3_600_000 };
  for (const [text, ms] of Object.entries(durations)) t.equal(parseDuration(text), ms, `'${text}'`);
  for (const text of ['', '0', '-1s', '5x', '1constructor'])
    t.throws(() => parseDuration(text), { message: /is not a duration/, status: 2 }, `'${text}' is refused`);
});

t.test('a printed duration carries into the next unit when it is rounded', async (t) => {
  const texts = { 999.4: '999ms', 999.5: '1s', 59_949: '59.9s', 59_950: '1m00s', 3_599_600: '1h00m' };
  for (const [ms, text] of Object.entries(texts)) t.equal(formatDuration(Number(ms)), text, `${ms} ms`);
});

t.test('counts and sizes are printed for people', async (t) => {
  t.equal(formatCount(1_234_567), '1,234,567', 'thousands are grouped');
  t.equal(plural(1, 'work'), '1 work', 'one');
  t.equal(plural(0, 'retry', 'retries'), '0 retries', 'an irregular plural');
  t.equal(formatLines(7, 7), 'line 7', 'one line');
  t.equal(formatLines(999, 1000), 'lines 999-1,000', 'several lines');
  t.equal(formatSize(0), '0 B', 'no bytes');
  t.equal(formatSize(1536), '1.5 KiB', 'a small number has a decimal');
  t.equal(formatSize(2 ** 50), '1024 TiB', 'past the largest unit');
});
