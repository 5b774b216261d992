// The tarball, built under this Node and installed outside the checkout, under other Nodes and tools.
import { mkdtempSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import tap from 'tap';
import { NODE_VERSIONS, fetchNode } from '../support/nodes.js';
import { TOOL_SETS, useTools } from '../support/other-tools.js';
import { installInto, pack } from '../support/pack.js';
import { TIME_FACTOR, test } from '../support/sandbox.js';
import { SAMPLE_FILES, assertSamples } from './samples.js';

// A first run fetches every Node.
tap.setTimeout(900_000 * TIME_FACTOR);

const scratch = mkdtempSync(join(tmpdir(), 'gs-installed-'));
process.on('exit', () => rmSync(scratch, { recursive: true }));
const project = join(scratch, 'project');
installInto(project, pack(scratch));

/** Runs the samples with the installed command, which starts the first `node` on the PATH. */
function assertInstalledSamples(t, box) {
  box.env.PATH = `${project}/node_modules/.bin:${box.env.PATH}`;
  return assertSamples(t, box, join(project, 'node_modules/gangsaw'));
}

// Node's version and the system's tools have nothing to do with each other, so one run tries one of each.
for (const [index, version] of NODE_VERSIONS.entries()) {
  const tools = TOOL_SETS[index];
  test(
    `every feature works under Node ${version}, with ${tools ?? 'GNU'}'s tools`,
    SAMPLE_FILES,
    async (t, box) => {
      symlinkSync(fetchNode(version), join(box.root, 'bin/node'));
      if (tools) useTools(box, tools);
      t.equal((await box.sh('node --version')).stdout, `v${version}\n`, 'that Node is first on the PATH');
      await assertInstalledSamples(t, box);
    },
    { timeout: 300_000 },
  );
}
