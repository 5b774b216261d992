import t from 'tap';
import { runCases } from './random-awk.js';

t.setTimeout(120_000);

t.test("random awk programs give the serial run's bytes", { timeout: 120_000 }, async (t) => {
  let splitCount = 0;
  for await (const { seed, script, works, mustBeOneWork, actual, expected } of runCases(150)) {
    t.strictSame(actual, expected, `seed ${seed}: ${script}`);
    if (mustBeOneWork) t.equal(works, 1);
    if (works > 1) splitCount++;
  }
  t.ok(splitCount > 150, `most of those without a near miss ran in several works: ${splitCount}`);
});
