import { gzipSync } from 'node:zlib';
import { lines, seq, test } from '../support/sandbox.js';

const BEFORE = seq(150_000);
const TEXT = `${BEFORE}\0\n${seq(150_000, 150_001)}`;
const FILES = { f: TEXT, 'f.gz': gzipSync(TEXT) };
const matching = (text, pattern) => text.replace(/.*\n/g, (line) => (pattern.test(line) ? line : ''));

test("grep's output ends where it meets a NUL byte, with no hole", FILES, async (t, box) => {
  const all = matching(BEFORE, /1/);
  for (const args of [
    ['f', '--', 'grep', '1'],
    ['f.gz', '--', 'grep', '1'],
    ['f', '-c', 'cat | grep 1 | cut -f1'],
  ]) {
    const run = await box.run(['--range-size', '300k', ...args]);
    t.equal(run.status, 0, `${args}: status`);
    t.ok(all.startsWith(run.stdout), `${args}: a prefix of the matches before the NUL`);
    t.ok(all.length - run.stdout.length < 128 * 1024, `${args}: short by no more than grep's buffer`);
    t.match(run.stderr, /holds a NUL byte.*grep -a/, `${args}: the notice`);
  }
});

test('so it does where the work with the NUL has no match after it', FILES, async (t, box) => {
  for (const pattern of ['^(5|299999)$', '^299999$']) {
    const serial = await box.sh(`cat f | grep -E '${pattern}'`);
    const run = await box.run(['--range-size', '300k', 'f', '--', 'grep', '-E', pattern]);
    t.equal(run.stdout, serial.stdout, `${pattern}: stdout`);
    t.equal(run.status, serial.status, `${pattern}: status`);
  }
});

test('a grep that reads on is not cut short', FILES, async (t, box) => {
  const all = matching(TEXT, /1/);
  t.ok((await box.run(['f', '--', 'grep', '-a', '1'])).stdout === all, 'with -a');
  t.ok((await box.run(['f', '-c', "tr -d '\\000' | grep 1"])).stdout === all, 'once the NUL is removed');
  t.equal((await box.run(['f', '--', 'grep', '-c', '1'])).stdout, `${lines(all).length}\n`, 'with -c');
});

test('a grep in a later stage that meets a NUL fails the job', FILES, async (t, box) => {
  const run = await box.run(['--range-size', '300k', 'f', '-c', 'cut -c1-9 | grep 1']);
  t.match(run, { status: 125, stderr: /holds a NUL byte.*grep -a/ });
});

test('so does a grep in a script file', { ...FILES, 'job.sh': 'grep 1\n' }, async (t, box) => {
  const run = await box.run(['--range-size', '300k', '--split', 'f', '--', 'sh', 'job.sh']);
  t.match(run, { status: 125, stderr: /holds a NUL byte.*grep -a/ }, 'where it is split untried');
  const tried = await box.run(['--range-size', '300k', 'f', '--', 'sh', 'job.sh']);
  t.match(tried, { status: 0, stderr: /running as one work/ }, 'a trial meets the NUL in a rare record');
});
