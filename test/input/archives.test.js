import { readFileSync } from 'node:fs';
import { brotliCompressSync } from 'node:zlib';
import { BgzfSource } from '../../dist/lib/src/input/archives/bgzf-source.js';
import { withStreamEndsChecked } from '../../dist/lib/src/input/archives/bzip2-ends.js';
import { Input } from '../../dist/lib/src/input/input.js';
import { describeSource, openSource } from '../../dist/lib/src/input/sources/open-source.js';
import { readRange } from '../../dist/lib/src/input/read.js';
import { ZstdDecoder } from '../../dist/lib/src/posix/libraries/libzstd.js';
import { bytes, seq, test } from '../support/sandbox.js';

const f = seq(400_000);
const CAT = ['--range-size', '700k', '--', 'cat'];

/** Makes the file `packed` with a script, and copies it through gangsaw by its name or through a pipe. */
async function copyPacked(box, script, how = 'named') {
  const made = await box.sh(`set -e; rm -f packed *.zip; ${script}`);
  if (made.status !== 0) throw new Error(made.stderr);
  if (how === 'named') return box.run(['packed', ...CAT]);
  return box.run(['-', ...CAT], { stdin: readFileSync(box.path('packed')) });
}

function assertRead(t, run, expected, what) {
  t.equal(run.stderr, '', `${what}: no message`);
  t.ok(run.stdout === expected, `${what}: the bytes`);
}

const zipOf = (args) => `zip -q a.zip ${args}; mv a.zip packed`;
const pythonZip = (method) =>
  `python3 -c 'import zipfile as z; a = z.ZipFile("packed", "w", z.${method}); a.write("f"); a.close()'`;
const flipByte = (offset) => `printf '\\x55' | dd of=packed bs=1 seek=${offset} conv=notrunc status=none`;

test('what each packer writes is read', { f }, async (t, box) => {
  const scripts = [
    'zstd --long=31 <f >packed',
    '(zstd </dev/null; head -c 1M f | zstd; tail -c +1048577 f | zstd) >packed',
    'pzstd -q -1 <f >packed',
    'xz -0 --block-size=500k <f >packed',
    'lzma -0 <f >packed',
    'lz4 <f >packed',
    'bzip2 -1 <f >packed; head -c 512 /dev/zero >>packed',
    '(head -9 f | bgzip; tail -n +10 f | gzip -1) >packed',
    '(head -9 f | pzstd -q; tail -n +10 f | zstd) >packed',
  ];
  for (const script of scripts) assertRead(t, await copyPacked(box, script), f, script);
});

test('what compress writes is read', {}, async (t, box) => {
  // The header, and then a code of nine bits for each byte.
  box.write('a.Z', Buffer.from('1f9d9061c42800', 'hex'));
  t.equal((await box.sh('gzip -dc a.Z')).stdout, 'ab\n', 'the fixture');
  assertRead(t, await box.run(['a.Z', ...CAT]), 'ab\n', 'compress');
});

test('a packing that cannot be read is refused by its name', {}, async (t, box) => {
  const samples = {
    '7-Zip': bytes('7z\xbc\xaf\x27\x1c\0\x04'),
    RAR: bytes('Rar!\x1a\x07\x01\0'),
    Brotli: brotliCompressSync(seq(2000)),
  };
  for (const [name, content] of Object.entries(samples)) {
    box.write('f.br', content);
    t.match(
      await box.run(['f.br', ...CAT]),
      { status: 125, stderr: `f.br: it is packed with ${name}` },
      name,
    );
    t.same((await box.run(['f.br', '--format=bytes', ...CAT])).raw, content, `${name}, left packed`);
  }
  box.write('sites.br', 'text\n');
  assertRead(t, await box.run(['sites.br', ...CAT]), 'text\n', 'text with such an extension');
});

test('a zip of one file is that file', { f, g: 'g\n', '__MACOSX/._f': 'x' }, async (t, box) => {
  const scripts = [
    zipOf('-1 -r f __MACOSX'),
    zipOf('-0 -fz f'),
    `${zipOf('-1 f')}; truncate -s %10240 packed`,
    'zip -q -1 - - <f | cat >packed',
    `gzip -1 -k f; ${zipOf('f.gz')}`,
    pythonZip('ZIP_BZIP2'),
  ];
  for (const script of scripts) assertRead(t, await copyPacked(box, script), f, script);
  const refusals = [
    [zipOf('-1 f g'), /a zip archive of 2 files, such as "f" and "g"; give --as-one/],
    [zipOf('-P secret g'), /"g" in this zip archive is encrypted/],
    [`echo >f; ${pythonZip('ZIP_LZMA')}`, /is packed with LZMA/],
    [`seq 9999 >f; ${zipOf('-0 f')}; ${flipByte(9000)}`, /"f" does not match its checksum/],
    [`${zipOf('f')}; truncate -s 9000 packed`, /zip archive is damaged: it was cut short/],
    ['zip -q a.zip f; cat a.zip a.zip >packed', /zip archive is damaged/],
    ['zip -q -fz a.zip f; cat a.zip a.zip >packed', /zip archive is damaged/],
  ];
  for (const [script, stderr] of refusals)
    t.match(await copyPacked(box, script), { status: 125, stderr }, script);
  t.match(await copyPacked(box, zipOf('g'), 'piped'), { status: 125, stderr: /a zip archive/ }, 'on a pipe');
  box.write('t.csv', `id,text\n${'1,"a\nb"\n'.repeat(100_000)}`);
  const table = await copyPacked(box, zipOf('t.csv').replace('; mv', '; cp'));
  t.ok(table.stdout === box.read('t.csv'), 'a table');
  const small = await box.run(['a.zip', '--range-size=100001', '--', 'cat']);
  t.same(
    new Set(small.all('work-done').map(({ end }) => end % 8)),
    new Set([0]),
    'its name gives the format',
  );
});

test('damage that a packer lets pass is reported', { f }, async (t, box) => {
  const secondStream = 'seq 9 | bzip2 >a; cat a a >packed';
  const scripts = [
    `${secondStream}; ${flipByte('$(stat -c %s a)')}`,
    `${secondStream}; ${flipByte('$(($(stat -c %s a) + 20))')}`,
    'bgzip -l1 <f | head -c -28 >packed',
    'bgzip -l1 <f | head -c 100000 >packed',
    `bgzip -l1 <f >packed; ${flipByte(100_000)}`,
    'pzstd -q -1 <f | head -c -9 >packed',
    'zstd <f | head -c -2 >packed',
    '(zstd <f; echo more) >packed',
    'lz4 <f | head -c -8 >packed',
    '(seq 9 | lz4; echo damaged frame) >packed',
  ];
  for (const script of scripts)
    for (const how of ['named', 'piped'])
      t.match(await copyPacked(box, script, how), { status: 125, stderr: /is damaged/ }, `${script}, ${how}`);
});

test('the end of a bzip2 stream is found at any bit, and across chunks', {}, async (t, box) => {
  const check = async (data, chunkBytes) => {
    const chunks = Array.from({ length: Math.ceil(data.length / chunkBytes) }, (_, index) =>
      data.subarray(index * chunkBytes, (index + 1) * chunkBytes),
    );
    for await (const _chunk of withStreamEndsChecked(chunks));
  };
  await box.sh('for n in $(seq 0 30); do seq $n | bzip2 >$n; done');
  for (const name of box.list()) {
    const stream = readFileSync(box.path(name));
    const chunkBytes = Number(name) + 1;
    await t.resolves(check(Buffer.concat([stream, stream]), chunkBytes), `two streams of ${name} lines`);
    await t.rejects(check(Buffer.concat([stream, bytes('B')]), chunkBytes), /damaged/, 'a stray byte');
  }
});

test('BGZF is a source with ranges', { f }, async (t, box) => {
  assertRead(t, await copyPacked(box, 'bgzip </dev/null >packed'), '', 'an empty file');
  const twoFiles = '(head -9 f | bgzip; tail -n +10 f | bgzip -l1) >packed';
  assertRead(t, await copyPacked(box, twoFiles, 'piped'), f, 'on a pipe');
  assertRead(t, await copyPacked(box, twoFiles), f, 'by its name');
  const source = await openSource(describeSource(box.path('packed'), {}), {});
  t.equal(source.size, f.length, 'its size is known at once');
  const range = { start: 1_000_000, end: 2_300_000 };
  t.ok((await readRange(source, range)).toString() === f.slice(range.start, range.end), 'a range');
  source.close();

  const file = await openSource(describeSource(box.path('packed'), { format: 'bytes' }), {});
  const large = await BgzfSource.open(file, await readRange(file, { start: 0, end: 99 }), 1);
  const sizes = [];
  large.onSized(() => sizes.push(large.size));
  const input = await Input.read(large, 'csv', {}, true);
  t.equal(large.size, Infinity, 'a large file is indexed only as far as it is needed');
  t.equal(await input.cut(0, 2_500_000, true), f.indexOf('\n', 2_499_999) + 1, 'a cut past that');
  t.same(sizes, [f.length], 'its size is told once');
  input.close();
});

test('a BGZF file of many segments', {}, async (t, box) => {
  await box.sh('seq 2500000 >f; (head -9 f | bgzip; tail -n +10 f | bgzip -l1) >packed');
  const copied = await box.sh('gangsaw packed -j4 --range-size=3333k -- cat | cmp - f');
  t.match(copied, { status: 0, stderr: /^$/ }, 'is copied');
  const crcOffset = '$(($(stat -c %s packed) - 28 - 8))';
  const damaged = await box.sh(`${flipByte(crcOffset)}; gangsaw packed -- wc -l`);
  t.match(
    damaged,
    { status: 125, stderr: /^gangsaw: .*BGZF archive is damaged/ },
    'its checksums are checked',
  );
});

test('the library that comes with zstd is found', {}, async (t) => {
  const decoder = ZstdDecoder.create();
  t.ok(decoder, 'libzstd');
  decoder?.close();
});

test(
  '{in} is named after the file in a zip, or the first of several',
  { 'r.fa': '>a\nAC\n' },
  async (t, box) => {
    await box.sh('zip -q reads.zip r.fa');
    const command = ['--range-size=1M', '--split', '--', 'basename', '{in}'];
    t.equal((await box.run(['reads.zip', ...command])).stdout, 'r.fa\n', 'a zip');
    t.equal((await box.run(['--as-one', 'r.fa', 'reads.zip', ...command])).stdout, 'r.fa\n', 'several files');
  },
);
