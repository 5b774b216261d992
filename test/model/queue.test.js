import t from 'tap';
import { Queue } from '../../dist/lib/src/model/queue.js';
import { Random } from '../support/random.js';

t.test('a queue behaves as an array does, as it grows and empties', async (t) => {
  const random = new Random(1);
  const queue = new Queue();
  const array = [];
  const actual = [];
  const expected = [];
  for (let step = 0; step < 2000; step++) {
    if (random.chance(step < 800 ? 0.7 : 0.3)) {
      queue.push(step);
      array.push(step);
    } else {
      actual.push({ first: queue.first, taken: queue.shift(), length: queue.length });
      expected.push({ first: array[0], taken: array.shift(), length: array.length });
    }
  }
  t.strictSame(actual, expected, 'what each shift saw');
  t.ok(
    expected.some(({ taken }) => taken === undefined),
    'an empty queue was shifted too',
  );
});
