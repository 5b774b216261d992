// make bench runs every row; make bench ROWS='grep tr' runs those. docs/performance.md has the method.
import { cpus } from 'node:os';
import { ARCHIVE_ROWS } from './archives.js';
import { CACHE_ROWS } from './cache.js';
import { CLUSTER_ROWS } from './cluster.js';
import { CONTAINER_ROWS } from './containers.js';
import { FEATURE_ROWS } from './features.js';
import { FILE_ROWS } from './files.js';
import { FILTER_ROWS } from './filters.js';
import { DIRECTORY } from './inputs.js';
import { LEAD_ROWS } from './lead.js';
import { MODULE_ROWS } from './modules.js';
import { ONE_THREAD_ROWS } from './one-thread.js';
import { OUTPUT_ROWS } from './outputs.js';
import { RECORD_ROWS } from './records.js';
import { PIPELINE_ROWS } from './pipelines.js';
import { TRIAL_ROWS } from './trial.js';

const ROWS = {
  ...FILTER_ROWS,
  ...FEATURE_ROWS,
  ...CLUSTER_ROWS,
  ...ARCHIVE_ROWS,
  ...CONTAINER_ROWS,
  ...MODULE_ROWS,
  ...OUTPUT_ROWS,
  ...RECORD_ROWS,
  ...PIPELINE_ROWS,
  ...LEAD_ROWS,
  ...TRIAL_ROWS,
  ...FILE_ROWS,
  ...CACHE_ROWS,
  ...ONE_THREAD_ROWS,
};
const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(ROWS);
if (names.some((name) => !(name in ROWS))) throw new Error(`the rows are: ${Object.keys(ROWS).join(' ')}`);

console.log(`${cpus().length} ${process.arch} cores, Node ${process.version}; inputs in ${DIRECTORY}`);
for (const name of names) await ROWS[name]();
