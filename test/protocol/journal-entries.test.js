import t from 'tap';
import { committedOf, replay } from '../../dist/lib/src/protocol/journal-entries.js';

const begin = (job, input = 'a') => ({ kind: 'job', job, identity: { input } });
const held = (start, end) => ({ kind: 'held', job: 0, start, end, blocks: [start], bytes: 1, crc: 0 });
const written = (start, end, detail) => ({
  kind: 'written',
  bytes: end,
  crc: 7,
  released: [{ job: 0, ranges: [{ start, end }], ...detail }],
});

function committed(entries, isIntact = () => true) {
  const job = replay([begin(0), ...entries]).jobs.get(0);
  const describe = (work) => `${'blocks' in work ? 'held' : 'written'} ${work.start}-${work.end}`;
  return committedOf(job, isIntact).map(describe).join(', ');
}

t.test('replay adds the entries up', async (t) => {
  const state = replay([
    begin(0),
    { kind: 'sized', job: 0, size: 9 },
    { kind: 'note', name: 'n', value: 1 },
    written(0, 4, { memo: 'YQ==' }),
    { kind: 'note', name: 'n', value: 2 },
    written(4, 9, { counts: { lines: 3 } }),
  ]);
  const job = state.jobs.get(0);
  t.equal(state.written.bytes, 9, "the partial file's length is the last entry's");
  t.equal(state.notes.get('n'), 2, 'the last note wins');
  t.equal(job.size, 9, "the input's size");
  t.equal(job.firstLineBase64, 'YQ==', 'the first line outlasts later entries');
  t.same(job.counts, { lines: 3 }, 'the counts');
});

t.test('a new identity keeps progress, and a new job drops it', async (t) => {
  const after = (kind) => replay([begin(0), held(0, 1), { ...begin(0, 'b'), kind }]).jobs.get(0);
  t.equal(after('identity').identity.input, 'b', 'the identity is replaced');
  t.equal(after('identity').held.size, 1, 'the held work is kept');
  t.equal(after('job').held.size, 0, 'the held work is dropped');
});

t.test('progress for a job that was never begun is an error', async (t) => {
  t.throws(() => replay([held(0, 1)]), /job 0, which it never began/, 'the message');
});

t.test('committedOf gives ranges in order, and none twice', async (t) => {
  t.equal(
    committed([held(4, 6), written(8, 9), written(6, 7), written(0, 2), held(2, 3)]),
    'written 0-2, held 2-3, held 4-6, written 6-7, written 8-9',
    'the order',
  );
  t.equal(committed([held(0, 2), held(2, 4), written(0, 4)]), 'written 0-4', 'held, and then written');
  t.equal(committed([held(0, 5), written(3, 6)]), 'written 3-6', 'held, and later cut differently');
  t.equal(committed([held(0, 0), written(0, 0)]), 'written 0-0', 'the work of an empty input');
  t.equal(
    committed([held(0, 2), held(2, 4)], ({ start }) => start > 0),
    'held 2-4',
    'a damaged work',
  );
});
