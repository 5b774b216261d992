import t from 'tap';
import { simulateAll } from './simulator/simulate.js';

t.test('the plan keeps its promises under 1,000 seeds', { timeout: 120_000 }, async (t) => {
  const { done, failed, cancelled, restarts, lateCuts } = simulateAll(1, 1000);
  t.ok(done > 1000, `${done} jobs were done`);
  t.ok(failed > 100, `${failed} jobs failed`);
  t.ok(cancelled > 10, `${cancelled} jobs were cancelled`);
  t.ok(restarts > 100, `the manager restarted ${restarts} times`);
  t.ok(lateCuts > 10, `${lateCuts} jobs became divisible after they had begun`);
});
