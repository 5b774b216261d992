import { join } from 'node:path';
import { CACHE } from './nodes.js';

/** A Python that has pyarrow and pandas, from test/install-tools.sh. */
export const ARROW_PYTHON = join(CACHE, 'pyarrow/bin/python');
export const PRELUDE = 'import io, json, sys, pyarrow as pa, pyarrow.compute as pc, pyarrow.parquet as pq\n';

/** Runs Python code in the sandbox, and gives what it prints. Throws if it fails. */
export async function pyarrow(box, code) {
  const run = await box.spawn(ARROW_PYTHON, ['-c', PRELUDE + code]).finish();
  if (run.status !== 0) throw new Error(run.stderr);
  return run.stdout;
}
