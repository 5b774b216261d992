// The programs that pack and merge an output are run again when they are killed.
import { chmodSync } from 'node:fs';
import { ONCE, seq, test } from '../support/sandbox.js';

const FILES = { f: seq(30_000) };

/** Puts a script in front of a real program, and gives the options for a run that finds it. */
function withWrapper(box, name, script) {
  chmodSync(box.write(`bin/${name}`, `#!/bin/bash\n${script}\nexec /usr/bin/${name} "$@"\n`), 0o755);
  return { env: { PATH: `${box.path('bin')}:${box.env.PATH}` } };
}

test('a packer that is killed is run again', FILES, async (t, box) => {
  // The first run packs no bytes, and only shows that the packer is there.
  const options = withWrapper(
    box,
    'zstd',
    `mkdir first 2>/dev/null || ! ${ONCE} || { echo torn; kill -9 $$; }`,
  );
  const run = await box.run(['f', '-o', 'out.zst', '--', 'cat'], options);
  t.equal(run.status, 0, 'the status');
  t.ok(box.list().includes('m'), 'it was killed');
  t.equal((await box.sh('zstd -dc out.zst | cmp - f')).status, 0, 'the content');
});

test('a packer that is always killed fails the job', FILES, async (t, box) => {
  const options = withWrapper(box, 'zstd', 'echo >>runs; kill -9 $$');
  const run = await box.run(['f', '-o', 'out.zst', '--', 'cat'], options);
  t.match(run, { status: 125, stderr: 'cannot write out.zst: zstd killed by SIGKILL' }, 'the cause');
  t.equal(box.read('runs'), '\n\n\n', 'after three runs');
});

test("a merge's sort that is killed is run again", FILES, async (t, box) => {
  box.write('start-up', `! grep -qz ^--files0 /proc/$$/cmdline || ! ${ONCE} || { echo torn; kill -9 $$; }`);
  // --retries is about the user's commands, and this sort is gangsaw's.
  const run = await box.run(['-j3', '--retries', '0', 'f', '-c', 'sort -n'], {
    env: { BASH_ENV: box.path('start-up') },
  });
  t.ok(run.stdout === FILES.f, 'the output');
  t.ok(box.list().includes('m'), 'it was killed');
});

test('a merge command is run again when one of its stages is killed', FILES, async (t, box) => {
  const merge = `sh -c 'if ${ONCE}; then head -n 5; kill -9 $$; fi; cat' | cat`;
  const run = await box.run(['-j3', 'f', '--split', '--merge', merge, '--', 'cat']);
  t.ok(run.stdout === FILES.f, 'the output');
});

test("the sort of a reducer's output that is killed is run again", FILES, async (t, box) => {
  const options = withWrapper(box, 'sort', `[[ " $* " != *" -s "* ]] || ! ${ONCE} || kill -9 $$`);
  const run = await box.run(
    ['mapreduce', 'f', '--map', 'cat', '--reduce', 'tac', '--reducers', '2'],
    options,
  );
  t.ok(run.stdout === (await box.sh('sort f')).stdout, 'the output');
  t.ok(box.list().includes('m'), 'it was killed');
});

test('a merge command that is killed is run again, under --retries', FILES, async (t, box) => {
  const merge = `if ${ONCE}; then head -n 5; kill -9 $$; fi; cat`;
  const args = ['-j3', 'f', '--split', '--merge', merge, '--', 'cat'];
  t.ok((await box.run(args)).stdout === FILES.f, 'the output');
  await box.sh('rmdir m');
  t.equal((await box.run(['--retries', '0', ...args])).status, 137, 'with no retries');
});
