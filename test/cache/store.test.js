// The cache on disk: its size, its privacy, damage, and runs that share it.
import { chmodSync, readFileSync, readdirSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import tap from 'tap';
import { Random } from '../support/random.js';
import { seq, test } from '../support/sandbox.js';
import { assertAllReused, bytesRun, runCached } from './assertions.js';

tap.jobs = 2;

const FILES = { f: seq(100_000, 100_000), g: seq(100_000, 300_000), h: seq(100_000, 500_000) };
const WORKS = { flags: ['--range-size', '64K'] };

function filesIn(box) {
  const paths = readdirSync(box.path('c'), { recursive: true }).map((name) => join(box.path('c'), name));
  return paths.filter((path) => statSync(path).isFile());
}

const sizeOf = (box) => filesIn(box).reduce((sum, path) => sum + statSync(path).size, 0);

test('it is private, and little larger than the output', FILES, async (t, box) => {
  await runCached(t, box, 'rev', WORKS);
  t.equal((await box.sh('find c -perm /077')).stdout, '', 'nobody else can read any of it');
  t.ok(sizeOf(box) < 1.1 * FILES.f.length, `${sizeOf(box)} bytes`);
  chmodSync(box.path('c/gangsaw-cache-1'), 0o777);
  t.match(await box.run(['f', '--cache', 'c', '--', 'rev']), {
    stdout: /^$/,
    stderr: /other users can change/,
  });
  t.match(await box.run(['f', '--cache', 'f', '--', 'rev']), {
    status: 125,
    stderr: /cannot make the cache in f/,
  });
  t.match(await box.run(['f', '--cache-size', '1M', '--', 'rev']), {
    status: 2,
    stderr: /needs --cache DIR/,
  });
});

test(
  'the least recently used works go, and nothing that is not its own',
  { ...FILES, 'c/mine': seq(9) },
  async (t, box) => {
    const run = (input) =>
      runCached(t, box, 'rev', { input, flags: [...WORKS.flags, '--cache-size', '1600K'] });
    for (const input of ['f', 'g', 'f', 'h']) await run(input);
    t.ok(sizeOf(box) <= 1600 * 1024, 'the size');
    assertAllReused(t, await run('f'), 'what was used again has stayed');
    assertAllReused(t, await run('h'), 'and so has the latest');
    t.ok(bytesRun(await run('g')) > FILES.g.length / 2, 'the rest has not');
    t.equal(box.read('c/mine'), seq(9));
  },
);

test('a work that is larger than the cache is left out', FILES, async (t, box) => {
  const run = await runCached(t, box, 'tac', { flags: ['--cache-size', '100K'] });
  t.match(run.stderr, /larger than --cache-size/);
});

test(
  'a damaged item costs work, and is replaced',
  { ...FILES, 'job.pl': 'print while <>' },
  async (t, box) => {
    const random = new Random(1);
    const run = () => runCached(t, box, 'perl job.pl', WORKS);
    const flip = (path) => {
      const bytes = readFileSync(path);
      bytes[random.int(0, bytes.length - 1)] ^= 1;
      writeFileSync(path, bytes);
    };
    const cut = (path) => truncateSync(path, random.int(0, statSync(path).size - 1));
    const swap = (path) =>
      writeFileSync(path, readFileSync(filesIn(box).find((other) => /work-/.test(other) && other !== path)));
    await run();
    for (const [kind, damage] of [
      ['work-', flip],
      ['work-', cut],
      ['work-', swap],
      ['reads', flip],
      ['identity', cut],
      ['trial-', flip],
    ]) {
      for (const path of filesIn(box)
        .filter((name) => name.includes(`.${kind}`))
        .slice(0, 3))
        damage(path);
      const damaged = await run();
      t.ok(
        damaged.all(kind === 'trial-' ? 'trial-started' : 'work-done').length > 0,
        `${kind}: it runs again`,
      );
      assertAllReused(t, await run());
    }
  },
);

test('a full disk costs only the reuse', FILES, async (t, box) => {
  const run = await box.sh('ulimit -f 100; gangsaw f --cache c --range-size 256K -- rev | rev | cmp - f');
  t.match(run, { status: 0, stderr: /not all works are kept in the cache: cannot write to it/ });
  t.same(
    filesIn(box).filter((path) => /unfinished/.test(path)),
    [],
    'no part of a work stays',
  );
  await runCached(t, box, 'rev');
});

test('runs share a cache while each makes room in it', FILES, async (t, box) => {
  const inputs = ['f', 'g', 'f', 'h', 'g', 'f'];
  const flags = ['--range-size', '16K', '--cache-size', '1M'];
  await Promise.all(inputs.map((input) => runCached(t, box, 'rev', { input, flags })));
  t.ok(sizeOf(box) <= 2 ** 20);
});

test('it may be removed between two jobs', { f: seq(5), g: seq(6) }, async (t, box) => {
  // A work that appends is not stored, so nothing makes the folder again.
  const script = 'rm -rf c; echo >>x.csv; wc -l';
  const run = await box.run(['f', 'g', '-j1', '--cache', 'c', '--split', '-c', script]);
  t.equal(run.status, 0, `the status, after ${run.stderr}`);
  t.equal(run.stdout, '5\n6\n', 'the output');
});
