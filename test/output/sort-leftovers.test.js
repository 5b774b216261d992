// sort's temporary files do not outlive a run. Each test's sandbox checks that nothing is left.
import { chmodSync, readdirSync } from 'node:fs';
import { basename } from 'node:path';
import { kill, seq, test, until } from '../support/sandbox.js';

const FILES = { f: seq(1_500_000) };
/** With so little memory and so slow an order, sort has temporary files for most of its time. */
const SORT = 'sort -g -S 64K';

/** Waits until a sort has a temporary file. */
function untilSorting(box) {
  const paths = () => {
    try {
      return readdirSync(box.temp, { recursive: true });
    } catch (error) {
      // A directory was removed while it was listed.
      if (error.code === 'ENOENT') return [];
      throw error;
    }
  };
  const isSortFile = (path) => basename(path).startsWith('sort');
  return until(() => paths().some(isSortFile), "a sort's temporary file");
}

for (const [name, command] of Object.entries({
  "a work's sort": ['--', ...SORT.split(' ')],
  "a work's sort after a counter": ['-c', `${SORT} | uniq -c`],
  "a work's sort after an unknown stage": ['--split', '-c', `perl -pe 1 | ${SORT}`],
})) {
  test(`SIGKILL of the manager, during ${name}`, FILES, async (t, box) => {
    const run = box.start(['-j2', 'f', ...command]);
    await untilSorting(box);
    kill(run.pid);
    t.equal((await run.ended).signal, 'SIGKILL', 'the manager was still running');
  });

  test(`SIGKILL of ${name}`, FILES, async (t, box) => {
    const run = box.start(['-j2', 'f', '--retries', '0', ...command]);
    await untilSorting(box);
    for (const { pid } of await until(() => run.running.length === 2 && run.running)) kill(-pid);
    t.equal((await run.finish()).status, 137, 'the status');
  });
}

for (const [name, script] of Object.entries({
  "a serial stage's sort": `cut -c1-7 | tac | ${SORT}`,
  "a sort in the user's own script": `echo title; ${SORT}`,
})) {
  test(`SIGKILL of the manager, during ${name}`, FILES, async (t, box) => {
    const run = box.start(['-j2', 'f', '-c', script]);
    await untilSorting(box);
    kill(run.pid);
    t.equal((await run.ended).signal, 'SIGKILL', 'the manager was still running');
  });
}

test("SIGKILL of the manager, during a merge's sort", FILES, async (t, box) => {
  // sort merges more than 16 files by way of temporary ones.
  const run = box.start(['-j2', '--range-size', '256K', 'f', '--', 'sort', '-g']);
  await untilSorting(box);
  t.same(run.running, [], 'the works are done');
  kill(run.pid);
  t.equal((await run.ended).signal, 'SIGKILL', 'the manager was still running');
});

test("SIGKILL of the manager, during a shuffle's sort", FILES, async (t, box) => {
  chmodSync(box.write('bin/sort', `#!/bin/sh\nexec /usr/bin/${SORT}\n`), 0o755);
  const env = { PATH: `${box.path('bin')}:${box.env.PATH}` };
  const run = box.start(['mapreduce', '-j2', 'f', '--map', 'cat'], { env });
  await untilSorting(box);
  kill(run.pid);
  t.equal((await run.ended).signal, 'SIGKILL', 'the manager was still running');
});
