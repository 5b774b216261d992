import t from 'tap';
import { runCases } from './random-pipelines.js';

t.setTimeout(120_000);

t.test("random pipelines give the serial run's bytes and status", { timeout: 120_000 }, async (t) => {
  let splitCount = 0;
  for await (const { seed, locale, script, works, actual, expected } of runCases(150)) {
    t.strictSame(actual, expected, `seed ${seed}, in ${locale}: ${script}`);
    if (works > 1) splitCount++;
  }
  t.ok(splitCount > 75, `most ran in several works: ${splitCount}`);
});
