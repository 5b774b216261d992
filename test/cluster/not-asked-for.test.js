import { assertOutput } from '../support/cluster.js';
import { test } from '../support/sandbox.js';

test('GANGSAW_CLUSTER alone leaves a run local, which it says', { f: 'x\n' }, async (t, box) => {
  const run = await box.run(['f', '--', 'cat'], { env: { GANGSAW_CLUSTER: 'no URL at all' } });
  assertOutput(t, run, 'x\n', /^gangsaw: running locally: GANGSAW_CLUSTER is set/);
});
