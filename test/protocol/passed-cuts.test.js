import t from 'tap';
import { replay } from '../../dist/lib/src/protocol/journal-entries.js';

const held = (start, end) => ({ kind: 'held', job: 0, start, end });
const passedAfter = (...entries) => [
  ...replay([{ kind: 'job', job: 0, identity: {} }, ...entries]).jobs.get(0).passedCuts,
];
const CHECKED = { kind: 'checked', job: 0, cuts: [20] };

t.same(passedAfter(held(10, 20), CHECKED, held(20, 30)), [20], 'a cut that has passed stays so');
t.same(passedAfter(CHECKED, held(0, 20)), [], 'unless another work has come to end there');
