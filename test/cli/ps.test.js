import { test } from '../support/sandbox.js';

test("gangsaw ps says so where the system's ps is missing", {}, async (t, box) => {
  const run = await box.run(['ps'], { events: false, env: { PATH: box.dir } });
  t.equal(run.status, 125, 'the exit status');
  t.match(run.stderr, /^gangsaw: the system's ps is not installed.* procps\n$/, 'the message');
});
