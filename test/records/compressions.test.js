import { execFileSync } from 'node:child_process';
import t from 'tap';
import { COMPRESSIONS, compressionOf } from '../../dist/lib/src/records/compressions.js';

for (const name of ['gzip', 'zstd', 'xz', 'bzip2', 'lz4', 'lzma']) {
  const compression = COMPRESSIONS.find((known) => known.name === name);
  t.test(`what ${compression.name} writes is known by its start`, async (t) => {
    const compressed = execFileSync(compression.name, ['-c'], { input: 'text\n' });
    t.equal(compressionOf(compressed), compression, 'an archive');
    t.equal(
      compressionOf(execFileSync(compression.name, ['-c'], { input: '' })),
      compression,
      'an empty one',
    );
    t.equal(compressionOf(compressed.subarray(0, 2)), 'undecided', 'its first two bytes');
  });
}

t.equal(compressionOf(Buffer.from('BZh is how it starts')), 'none', 'text that starts like bzip2');
t.equal(compressionOf(Buffer.alloc(0)), 'undecided', 'no bytes yet');
