import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { gunzipSync, gzipSync } from 'node:zlib';
import { PARTIAL_RUNS, restorePartialRun } from '../support/released.js';
import { clusterTest, kill, lines, seq, test, until } from '../support/sandbox.js';

const UNPACKERS = { gz: 'gzip', bgz: 'bgzip', zst: 'zstd', xz: 'xz', bz2: 'bzip2', lz4: 'lz4' };
const BGZF_END = '1f8b08040000000000ff0600424302001b0003000000000000000000';
/** Copies lines and notes each in `seen`. It waits at 5 until `go` exists. */
const COPIER = 'while read x; do [ $x != 5 ] || [ -e go ] || sleep 99; echo $x >>seen; echo $x; done';

const raw = (box, name) => readFileSync(box.path(name));

/** What the format's own tool reads from the file, or its complaint. */
async function unpacked(box, name) {
  const run = await box.sh(`${UNPACKERS[name.split('.').at(-1).toLowerCase()]} -dc <${name}`);
  return run.status === 0 && run.stderr === '' ? run.stdout : `status ${run.status}: ${run.stderr}`;
}

/** The length and hash of a long text, so that a failure prints little. */
const digest = (text) => `${text.length} ${createHash('sha1').update(text).digest('hex')}`;

for (const extension of Object.keys(UNPACKERS)) {
  test(`an output named .${extension} is an archive, even if empty`, { f: seq(30_000) }, async (t, box) => {
    const out = `out.${extension}`;
    const run = await box.run(['f', '-o', out, '--range-size', '40k', '--', 'cat']);
    t.equal(run.status, 0, 'the status');
    t.equal(digest(await unpacked(box, out)), digest(seq(30_000)), 'the content');
    t.equal((await box.run(['f', '-o', out, '--', 'grep', 'x'])).status, 1, 'the status with no match');
    t.ok(raw(box, out).length > 0, 'an empty output has bytes');
    t.equal(await unpacked(box, out), '', 'and they unpack to nothing');
    t.same(box.list(), ['f', out], 'no side file is left');
  });
}

test('a work of many pieces, and bytes that do not shrink', { f: seq(600_000) }, async (t, box) => {
  const run = await box.sh(
    'head -c 3000000 /dev/urandom | tr "\\037" x >noise && ' +
      'gangsaw f noise --format bytes -j 2 -o OUT.GZ -- cat && bgzip -dc <OUT.GZ | cmp - <(cat f noise)',
  );
  t.equal(run.stdout + run.stderr, '', 'no difference');
  t.equal(run.status, 0, 'the status');
});

test('tabix indexes a gzip output', {}, async (t, box) => {
  const row = (index) => `chr1\t${index * 10}\t${index * 10 + 5}\tname${index}\n`;
  box.write('f.bed', Array.from({ length: 20_000 }, (_, index) => row(index)).join(''));
  const run = await box.sh(
    'gangsaw f.bed --range-size 100k -o o.bed.gz -- cat && tabix -p bed o.bed.gz && ' +
      'tabix o.bed.gz chr1:150001-150002',
  );
  t.equal(run.stderr, '', 'no warning');
  t.equal(run.stdout, row(15_000), 'the row');
});

test('a gzip file is rewritten in place', { 'f.gz': gzipSync(seq(100)) }, async (t, box) => {
  t.equal((await box.run(['f.gz', '-o', 'f.gz', '--', 'grep', '77'])).status, 0, 'the status');
  t.equal(await unpacked(box, 'f.gz'), '77\n', 'the content');
});

test('a run with no input makes an empty archive, and keeps one that is there', {}, async (t, box) => {
  await box.run(['-o', 'new.gz', '--', 'cat']);
  t.equal(raw(box, 'new.gz').toString('hex'), BGZF_END, 'the new file');
  box.write('old.gz', gzipSync('old\n'));
  await box.run(['-o', 'old.gz', '--', 'cat']);
  t.equal(await unpacked(box, 'old.gz'), 'old\n', 'the old file');
});

test('what the command has packed is not packed again', { f: seq(9000) }, async (t, box) => {
  const flags = ['f', '--range-size', '10k', '-o'];
  await box.run([...flags, 'out.gz', '--', 'gzip']);
  t.equal(digest(await unpacked(box, 'out.gz')), digest(seq(9000)), 'gzip');
  await box.run([...flags, 'out.zst', '-c', 'cat | zstd']);
  t.equal(digest(await unpacked(box, 'out.zst')), digest(seq(9000)), 'zstd');
  await box.run(['out.gz', '--format', 'bytes', '--range-size', '1k', '-o', 'copy.gz', '--', 'cat']);
  t.ok(raw(box, 'copy.gz').equals(raw(box, 'out.gz')), 'an archive that is copied in works');
  const other = await box.run([...flags, 'other.zst', '--', 'gzip']);
  t.match(other.stderr, /other.zst holds gzip and not zstd/, 'another compression is named');
  t.equal(digest(gunzipSync(raw(box, 'other.zst'))), digest(seq(9000)), 'and is left as it is');
});

test('headers are stripped, and outputs merged, before packing', {}, async (t, box) => {
  box.write('f.csv', `n\n${seq(50)}`);
  const flags = ['f.csv', '--range-size', '20', '-o', 'out.gz'];
  await box.run([...flags, '--', 'mlr', '--csv', 'cat']);
  t.equal(await unpacked(box, 'out.gz'), `n\n${seq(50)}`, 'one header');
  await box.run([...flags, '--', 'sort', '-n']);
  t.equal(await unpacked(box, 'out.gz'), `n\n${seq(50)}`, 'a sort');
  await box.run([...flags, '--', 'wc', '-l']);
  t.equal(await unpacked(box, 'out.gz'), '51\n', 'a sum');
});

test('a --rejects file is packed by its name', { f: '1\nx\n', g: '1\n' }, async (t, box) => {
  t.equal((await box.run(['f', '--rejects', 'bad.gz', '--', 'jq', '.'])).status, 123, 'the status');
  t.equal(await unpacked(box, 'bad.gz'), 'x\n', 'the bad record');
  await box.run(['g', '--rejects', 'bad.gz', '--', 'jq', '.']);
  t.equal(await unpacked(box, 'bad.gz'), '', 'no bad record');
});

test('a partial archive is not resumed under a plain name', { f: '1\nx\n' }, async (t, box) => {
  const args = ['f', '--range-size', '1', '--resume', '--', 'jq', '.'];
  await box.sh('ln -s out link.gz');
  await box.run(['-o', 'link.gz', ...args]);
  const run = await box.run(['-o', 'out', ...args]);
  t.equal(run.status, 2, 'the status');
  t.match(run.stderr, "the output's compression differs: it was gzip", 'the cause');
});

test('map/reduce and flows pack their outputs', { f: 'b a\nb\n' }, async (t, box) => {
  await box.run(['mapreduce', 'f', '--module', 'word-count', '-o', 'words.xz']);
  t.equal(await unpacked(box, 'words.xz'), 'a\t1\nb\t2\n', 'map/reduce');
  box.write(
    'flow',
    'a:split:{"path":"f","command":["cat"],"output":"a.gz"}\n' +
      'b:exec:{"command":"echo b","output":"b.zst"}\n' +
      'c:split:{"path":"a.gz","command":["grep","a"]}\n',
  );
  t.equal((await box.run(['flow', 'flow'])).stdout, 'b a\n', 'a job reads what another has packed');
  t.equal(await unpacked(box, 'a.gz'), 'b a\nb\n', 'a split job');
  t.equal(await unpacked(box, 'b.zst'), 'b\n', 'an exec job');
});

test("watch keeps an input's compression", {}, async (t, box) => {
  box.write('in/a.gz', gzipSync(seq(20)));
  box.write('in/b.packed', gzipSync(seq(10)));
  const run = box.start(['watch', 'in', '--output-dir', 'out', '--', 'grep', '7']);
  await until(() => run.all('job-ended').length === 2, 'both jobs');
  kill(run.pid, 'SIGTERM');
  await run.ended;
  t.equal(await unpacked(box, 'out/a.gz'), '7\n17\n', 'by its name');
  t.equal(gunzipSync(raw(box, 'out/b.packed')).toString(), '7\n', 'by its first bytes');
});

clusterTest('a run on a cluster packs its output', { f: seq(5000) }, { a: 2 }, async (t, box, cluster) => {
  const run = await box.run([...cluster.flags, 'f', '--range-size', '8k', '-o', 'out.gz', '--', 'cat']);
  t.equal(run.status, 0, 'the status');
  t.equal(digest(await unpacked(box, 'out.gz')), digest(seq(5000)), 'the content');
});

for (const [out, script] of [
  ['out.gz', COPIER],
  ['out.zst', COPIER],
  ['out.gz', `${COPIER} | gzip`],
]) {
  test(`a killed run resumes: ${out} from ${script.slice(-6)}`, { f: seq(9) }, async (t, box) => {
    const args = ['f', '--merge', 'concat', '--range-size', '1', '-o', out, '--resume', '-c', script];
    const first = box.start(args);
    const journal = () => box.read(`${out}.gangsaw-journal`) ?? '';
    await until(() => /"written".*"end":8\b/.test(journal()), 'the lines before 5 to be written');
    kill(first.pid);
    await first.ended;
    box.write('go', '');
    box.write('seen', '');
    t.equal((await box.run(args)).status, 0, 'the status');
    t.equal(await unpacked(box, out), seq(9), 'the content');
    t.equal(lines(box.read('seen')).sort()[0], '5', 'no line before 5 runs again');
    const endsAsBgzf = raw(box, out).toString('hex').endsWith(BGZF_END);
    t.equal(endsAsBgzf, out === 'out.gz' && script === COPIER, "BGZF's last block");
  });
}

for (const name of ['plain', 'inputs', 'merge']) {
  test(`a partial run of release 0.1.0 ends as an archive: ${name}`, { go: '' }, async (t, box) => {
    restorePartialRun(box, name);
    await box.sh('for side in out.gangsaw-*; do mv $side out.gz${side#out}; done');
    const run = await box.run(['-o', 'out.gz', '--resume', ...PARTIAL_RUNS[name].args]);
    t.equal(run.status, 0, 'the status');
    t.equal(await unpacked(box, 'out.gz'), PARTIAL_RUNS[name].output, 'the content');
    t.equal(box.read('seen'), '5\n', 'only the unfinished line is run');
    t.notMatch(box.list().join(), /gangsaw/, 'no side file is left');
  });
}

test('a missing packer is named before any work runs', { f: seq(9) }, async (t, box) => {
  const run = await box.run(['f', '-o', 'out.xz', '--', '/bin/cat'], { env: { PATH: box.dir } });
  t.equal(run.status, 125, 'the status');
  t.match(run.stderr, 'cannot write out.xz: it is to be packed with xz, which is not installed', 'the cause');
  t.same(run.all('work-started'), [], 'no work has started');
  t.same(box.list(), ['f'], 'no file is made');
});

test('a packer that fails leaves no output', { f: seq(9) }, async (t, box) => {
  box.write('bin/xz', '#!/bin/sh\n[ -z "$(cat)" ] || { echo out of memory >&2; exit 1; }\n');
  const run = await box.sh('chmod +x bin/xz; PATH=$PWD/bin:$PATH gangsaw f -o out.xz -- cat');
  t.equal(run.status, 125, 'the status');
  t.match(run.stderr, 'cannot write out.xz: xz exited with status 1 (out of memory)', 'the cause');
  t.equal(box.read('out.xz'), undefined, 'the output');
});

test('a full disk is 125, and the run can be resumed', { f: seq(900_000) }, async (t, box) => {
  const command = 'gangsaw f --range-size 300k -o disk/out.gz --resume -- cat';
  box.write(
    'script',
    `mkdir disk; mount -t tmpfs -o size=1m tmpfs disk; ${command}; echo $?; ls disk/out.gz 2>/dev/null
     mount -o remount,size=64m disk; ${command}; echo $?; bgzip -dc disk/out.gz | cmp - f`,
  );
  const run = await box.sh('unshare --map-root-user --mount sh script');
  t.match(run.stderr, /no space left on device/, 'the cause');
  t.equal(run.stdout, '125\n0\n', 'the two statuses');
  t.equal(run.status, 0, 'the content is right');
});
