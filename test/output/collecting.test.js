import { runFlow } from 'gangsaw';
import '../support/library.js';
import { test } from '../support/sandbox.js';

test("runFlow's text replaces no byte", {}, async (t, box) => {
  const printing = (format) =>
    box.write('flow', `a:exec:${JSON.stringify({ command: `printf '${format}'` })}\n`);
  const { text } = await runFlow(printing('caf\\303\\251\\n'));
  t.equal(text, 'café\n', 'UTF-8');
  await t.rejects(runFlow(printing('ok\\ncaf\\351\\n')), /line 2 of the output is not UTF-8/, 'Latin-1');
});
