import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { RELEASED } from './released.js';
import { until } from './sandbox.js';

export const stored = (name) => readFileSync(join(RELEASED, name), 'utf8');

export function writeAll(box, files) {
  for (const [name, content] of Object.entries(files)) box.write(name, content);
}

/** Files' times are coarse, so an edit counts as later only once their clock has moved on. */
export async function editLater(box, script, than) {
  const changedNs = (name) => statSync(box.path(name), { bigint: true }).ctimeNs;
  await until(() => box.write('clock', 'x') && changedNs('clock') > changedNs(than));
  await box.sh(script);
}
