import t from 'tap';
import { Plan } from '../dist/lib/src/plan/plan.js';
import { simulateAll } from './simulator/simulate.js';

t.test('the plan keeps its promises under 1,000 seeds', { timeout: 120_000 }, async (t) => {
  const { done, failed, cancelled, restarts } = simulateAll(1, 1000);
  t.ok(
    done > 1000 && failed > 100 && cancelled > 10 && restarts > 100,
    `${done} jobs done, ${failed} failed, ${cancelled} cancelled; ${restarts} restarts`,
  );
});

t.test('a worker that does nothing for a minute is named, once', async (t) => {
  const plan = new Plan(1, Infinity);
  plan.accept([{ kind: 'submitted', job: 1, rules: { retries: 2 } }], 0);
  const [{ attempt }] = plan.accept(
    [
      {
        kind: 'opened',
        job: 1,
        shape: { size: 9, headerEnd: 0, divisible: true, style: 'persistent' },
        restored: [],
      },
    ],
    0,
  );
  plan.accept([{ kind: 'started', attempt, atMs: 0, firstRecordEnd: 9 }], 0);
  const tick = (atMs, consumed) =>
    plan.accept([{ kind: 'tick', progress: new Map([[attempt, { consumed, produced: 0 }]]) }], atMs);
  t.same([tick(50_000, 1), tick(109_000, 1)], [[], []]);
  t.match(tick(110_000, 1), [{ kind: 'stalled', range: { start: 0, end: 9 }, forMs: 60_000 }]);
  t.same(tick(200_000, 1), []);
});
