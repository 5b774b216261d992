import t from 'tap';
import { CostModel } from '../../dist/lib/src/plan/cost-model.js';

function modelOf(...works) {
  const model = new CostModel(works[0]);
  for (const work of works) model.learn(work, work.startupMs);
  return model;
}

t.test('works of one size show no fixed cost', async (t) => {
  const model = modelOf({ bytes: 1000, ms: 100 }, { bytes: 1500, ms: 125 });
  t.equal(model.calibrated, false, 'it is not calibrated');
  t.equal(model.overheadMs, 0, 'the fixed cost');
  t.equal(model.bytesPerMs, 12, "the speed is the last work's");
});

t.test('works of different sizes show the fixed cost and the cost per byte', async (t) => {
  const model = modelOf({ bytes: 1000, ms: 600 }, { bytes: 4000, ms: 900 });
  t.equal(model.calibrated, true, 'it is calibrated');
  t.equal(model.overheadMs, 500, 'the fixed cost');
  t.equal(model.bytesPerMs, 10, 'the speed leaves out the fixed cost');
});

t.test('the quickest start-up counts as fixed cost', async (t) => {
  const model = modelOf({ bytes: 1000, ms: 100, startupMs: 20 }, { bytes: 1000, ms: 120, startupMs: 40 });
  t.equal(model.overheadMs, 20);
});

t.test('the fixed cost is no more than the quickest work took', async (t) => {
  const model = modelOf({ bytes: 1000, ms: 300 }, { bytes: 4000, ms: 100 });
  t.equal(model.overheadMs, 100, 'the fixed cost');
  t.equal(model.bytesPerMs, 800, 'a twentieth of the time still counts as reading');
});

t.test('a work that took no time gives a finite speed', async (t) => {
  t.equal(modelOf({ bytes: 1000, ms: 0 }).bytesPerMs, 100_000);
});
