import { execFileSync } from 'node:child_process';
import { chmodSync, readFileSync } from 'node:fs';
import tap from 'tap';
import { withFramesChecked } from '../../dist/lib/src/input/archives/lz4-frames.js';
import { afterSkippableFrames } from '../../dist/lib/src/input/archives/skippable-frames.js';
import { bytes, seq, test } from '../support/sandbox.js';

const f = seq(100_000);
const CAT = ['--range-size', '200k', '--', 'cat'];

const pack = (program, input, ...options) => execFileSync(program, ['-c', ...options], { input });

function skippable(low, length) {
  const frame = Buffer.alloc(8 + length, 'x');
  frame.writeUInt32LE(0x184d2a50 + low);
  frame.writeUInt32LE(length, 4);
  return frame;
}

/** What a filter of chunks passes on, when it is given `data` in chunks of this size. */
async function through(filter, data, chunkBytes) {
  const chunks = [];
  for (let at = 0; at < data.length; at += chunkBytes) chunks.push(data.subarray(at, at + chunkBytes));
  const passed = [];
  for await (const chunk of filter(chunks)) passed.push(chunk);
  return Buffer.concat(passed);
}

test('an archive may start with any skippable frame', {}, async (t, box) => {
  for (const program of ['zstd', 'lz4']) {
    const names = Array.from({ length: 16 }, (_, low) => `${program}${low}`);
    for (const [low, name] of names.entries())
      box.write(name, Buffer.concat([skippable(low, low), pack(program, `${low}\n`)]));
    t.equal((await box.run([...names, ...CAT])).stdout, seq(16, 0), `${program}: each of the 16`);
    const stdin = Buffer.concat([skippable(3, 3_000_000), skippable(9, 0), pack(program, f)]);
    t.ok((await box.run(['-', ...CAT], { stdin })).stdout === f, `${program}: a long one and another, piped`);
  }
  const run = (...parts) => box.run(['-', ...CAT], { stdin: Buffer.concat(parts) });
  t.match(await run(skippable(1, 9)), { status: 0, stdout: /^$/ }, 'one alone holds nothing');
  t.match(await run(skippable(1, 9), bytes(f)), { status: 125, stderr: /is neither/ }, 'text after one');
  t.match(await run(skippable(1, 99).subarray(0, 50)), { status: 125, stderr: /cut short/ }, 'half of one');
});

tap.test('skippable frames are found across chunks', async (t) => {
  const frame = pack('zstd', 'text\n');
  const data = Buffer.concat([skippable(0, 5), skippable(15, 0), skippable(7, 20), frame]);
  for (let chunkBytes = 1; chunkBytes < 20; chunkBytes++)
    t.same(await through(afterSkippableFrames, data, chunkBytes), frame, `chunks of ${chunkBytes}`);
});

test('a damaged later lz4 frame fails, even where lz4 exits 0', {}, async (t, box) => {
  // Version 1.9.3 stops silently at what it does not know for a frame.
  const realLz4 = (await box.sh('command -v lz4')).stdout.trim();
  box.write('bin/lz4', `#!/bin/sh\n${realLz4} "$@" 2>/dev/null\nexit 0\n`);
  chmodSync(box.path('bin/lz4'), 0o755);
  const env = { PATH: `${box.path('bin')}:${process.env.PATH}` };
  for (const options of [[], ['-l']]) {
    const frame = pack('lz4', f, ...options);
    box.write('two', Buffer.concat([frame, frame]));
    t.ok((await box.run(['two', ...CAT], { env })).stdout === f + f, `two whole frames ${options}`);
    box.write('two', Buffer.concat([frame, bytes('U'), frame.subarray(1)]));
    const run = await box.run(['two', ...CAT], { env });
    t.match(run, { status: 125, stderr: /lz4 archive is damaged/ }, `a damaged magic number ${options}`);
  }
});

test('lz4 frames of every kind are walked, across chunks', { small: seq(40) }, async (t, box) => {
  const kinds = ['', '--content-size', '-BX', '--no-frame-crc', '-BX --content-size -B64', '-l'];
  for (const options of kinds) {
    await box.sh(`lz4 -qf ${options} small packed`);
    const frame = readFileSync(box.path('packed'));
    const data = Buffer.concat([frame, skippable(2, 3), pack('lz4', ''), frame]);
    for (const chunkBytes of [1, 3, 7, 1000])
      t.same(
        await through(withFramesChecked, data, chunkBytes),
        data,
        `${options} in chunks of ${chunkBytes}`,
      );
    for (const lost of [1, 4, 9])
      await t.rejects(
        through(withFramesChecked, data.subarray(0, -lost), 5),
        /cut short/,
        `less ${lost} bytes`,
      );
  }
});

test('a zip from zip -s', { f }, async (t, box) => {
  await box.sh(
    'zip -q -s 10m one.zip f; zip -q -s 64k many.zip f; (printf PK00; tail -c +5 one.zip) >pk.zip',
  );
  for (const args of [['one.zip'], ['pk.zip'], ['--as-one', 'one.zip', '/dev/null']])
    t.ok((await box.run([...args, ...CAT])).stdout === f, `one part is unpacked: ${args}`);
  for (const args of [['many.z01'], ['many.zip'], ['--as-one', 'many.zip', 'f']]) {
    const run = await box.run([...args, ...CAT]);
    t.same([run.status, run.stdout], [125, ''], `one of several parts is refused: ${args}`);
    t.match(run.stderr, 'part of a split zip archive', 'the message');
  }
});

test('a zip that does not start as one', { f, 'sites.zip': f }, async (t, box) => {
  await box.sh('zip -q a.zip f; (echo "#!/bin/sh"; cat a.zip) >stub.zip; zip -qA stub.zip');
  t.ok((await box.run(['stub.zip', ...CAT])).stdout === f, 'is known by its name and its end');
  t.ok((await box.run(['sites.zip', ...CAT])).stdout === f, 'text with such a name stays text');
});
