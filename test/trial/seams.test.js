// The comparison at cuts whose windows are a record or two, as they are for slow records or a busy machine.
import t from 'tap';
import { differenceAtEnd, matchSeams } from '../../dist/lib/src/trial/seams.js';

const FIRST = { before: 'off 10\noff 11\n', after: 'off 12\noff 13\n' };
const PRINTED = 'off 11\noff 12\noff 18\noff 19\n';

t.same(
  matchSeams(PRINTED, [FIRST, { before: 'off 17\noff 18\n', after: 'off 19\noff 20\n' }]),
  [
    { before: 'off 11\n', after: 'off 12\n' },
    { before: 'off 18\n', after: 'off 19\n' },
  ],
  'each side accounts for its own lines',
);
t.equal(
  matchSeams(PRINTED, [FIRST, { before: 'on 17\non 18\n', after: 'off 19\noff 20\n' }]),
  undefined,
  "one cut's lines do not take the start of the next one's, which differs",
);
t.equal(
  matchSeams('18\n19\n', [{ before: 'late 17\nlate 18\n', after: '19\n20\n' }]),
  undefined,
  'a line is not matched by its end',
);
t.ok(differenceAtEnd('late 17\nlate 18\n', '18\n', false), 'nor is it where a cut is examined');
t.notOk(differenceAtEnd('a b c d ', 'd ', false), 'an output with no lines may begin anywhere');
t.notOk(differenceAtEnd('a b\nc d\n', 'b\nc d\n', false), 'and so may one of several lines');
