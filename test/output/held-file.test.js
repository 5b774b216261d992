import { randomBytes } from 'node:crypto';
import { openSync, truncateSync } from 'node:fs';
import { HeldFile } from '../../dist/lib/src/output/journal/held-file.js';
import { Spool, SpoolStore } from '../../dist/lib/src/output/spool.js';
import { BLOCK_BYTES, BlockFile } from '../../dist/lib/src/posix/files/block-file.js';
import { test } from '../support/sandbox.js';

const BYTES = randomBytes(5 * BLOCK_BYTES + 7);
const storeIn = (box) => new SpoolStore(new BlockFile('spill', () => openSync(box.path('spill'), 'w+')));

test('the held file owns its blocks, and a view does not', {}, async (t, box) => {
  const store = storeIn(box);
  const file = new HeldFile(box.path('held'), store);
  const hold = (bytes) => file.take(Spool.from(store, [bytes]));
  const held = hold(BYTES);
  file.view(held).free();
  file.view(held).transfer().free();
  hold(Buffer.from('other'));
  t.ok(file.view(held).read().equals(BYTES), 'the bytes outlast their views');
  t.ok(file.isIntact(held), 'their CRC matches');

  file.free(held);
  const later = hold(Buffer.from('later'));
  t.ok(held.blocks.includes(later.blocks[0]), 'a freed block is used again');
  truncateSync(box.path('held'));
  t.notOk(file.isIntact(later), 'a file that was cut short is noticed');
  file.close();
});

test('a spool that cannot be held keeps its bytes', {}, async (t, box) => {
  const store = storeIn(box);
  const spool = Spool.from(store, [BYTES]);
  t.throws(() => new HeldFile(box.path('no/held'), store).take(spool), /cannot write/, 'the error');
  t.ok(spool.read().equals(BYTES), 'the bytes');
});

test('a transferred spool outlasts the one it came from', {}, async (t, box) => {
  const store = storeIn(box);
  const spool = Spool.from(store, [BYTES]);
  const taken = spool.transfer();
  spool.free();
  // This reuses any slab that was given back.
  Spool.from(store, [Buffer.alloc(BYTES.length)]);
  t.equal(spool.size, 0, 'the first spool is empty');
  t.ok(taken.read().equals(BYTES), 'the new one has the bytes');
});
