// The commands under "Recipes" in docs/cluster.md, with stand-ins for the programs of Slurm and AWS.
import { chmodSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT, clusterTest, seq } from '../support/sandbox.js';
import { startNginx } from '../support/servers.js';

const MANUAL = readFileSync(join(ROOT, 'docs/cluster.md'), 'utf8');
const FILES = {
  'big.jsonl': seq(100_000),
  'tag.py': 'import sys\nfor line in sys.stdin: print("t", line, end="")',
  'scratch/.keep': '',
};

function addProgram(box, name, script) {
  const path = join(box.root, 'bin', name);
  writeFileSync(path, `#!/bin/bash\n${script}\n`);
  chmodSync(path, 0o755);
}

async function runRecipe(t, box, cluster, heading) {
  const [, recipe] = new RegExp(`### ${heading}\\n.*?\`\`\`sh\\n(.*?)\`\`\``, 's').exec(MANUAL);
  const run = await box.sh(recipe, { env: { REDIS_URL: cluster.url, SCRATCH: box.path('scratch') } });
  t.equal(run.status, 0, 'the recipe succeeds');
  t.equal(run.stderr, '', 'with nothing to say');
  t.ok(box.read('tagged.jsonl') === FILES['big.jsonl'].replace(/^\d/gm, 't $&'), 'its output is right');
  t.same(box.list('scratch'), ['.keep'], 'the shared folder is left empty');
}

clusterTest('the recipe for Slurm', FILES, {}, async (t, box, cluster) => {
  // It returns at once, and runs the value of --wrap. Two slots are enough here.
  addProgram(box, 'sbatch', 'wrapped=${!#}; setsid sh -c "${wrapped/32/2}" &>/dev/null &');
  await runRecipe(t, box, cluster, 'Slurm');
});

clusterTest('the recipe for an object store', FILES, { a: 2 }, async (t, box, cluster) => {
  const nginx = await startNginx(box, 'if ($arg_signature != good) { return 403; }');
  try {
    addProgram(box, 'aws', `echo '${nginx.url}/big.jsonl?signature=good'`);
    await runRecipe(t, box, cluster, 'An object store');
  } finally {
    await nginx.stop();
  }
});
