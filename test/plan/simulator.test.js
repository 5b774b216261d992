import t from 'tap';
import { simulateAll } from './simulator/simulate.js';

t.test('the plan keeps its promises under 1,000 seeds', { timeout: 120_000 }, async (t) => {
  const { done, failed, cancelled, restarts, lateCuts, ...covered } = simulateAll(1, 1000);
  t.ok(done > 1000, `${done} jobs were done`);
  t.ok(failed > 100, `${failed} jobs failed`);
  t.ok(cancelled > 10, `${cancelled} jobs were cancelled`);
  t.ok(restarts > 100, `the manager restarted ${restarts} times`);
  t.ok(lateCuts > 10, `${lateCuts} jobs became divisible after they had begun`);
  t.ok(covered.rehearsals > 30, `${covered.rehearsals} failures were rehearsed`);
  t.ok(covered.lastWords > 50, `${covered.lastWords} jobs ended with a failed attempt's output`);
  t.ok(covered.lastRuns > 5, `${covered.lastRuns} last runs were started`);
  t.ok(covered.supersedes > 0, `${covered.supersedes} of them replaced committed works`);
  t.ok(covered.serialStages > 50, `${covered.serialStages} jobs had serial stages`);
  t.ok(covered.satisfied > 10, `${covered.satisfied} jobs were satisfied before their input ended`);
  t.ok(covered.passedChecks > 500, `${covered.passedChecks} checks of cuts passed`);
  t.ok(covered.sharedChecks > 50, `${covered.sharedChecks} checks were of several cuts`);
  t.ok(covered.failedChecks > 20, `${covered.failedChecks} checks failed`);
  t.ok(covered.deadChecks > 0, `${covered.deadChecks} checks died`);
  t.ok(covered.earlyReleases > 0, `${covered.earlyReleases} works of a pipe did not wait for their cut`);
  t.ok(covered.obstacles > 5, `${covered.obstacles} works showed an obstacle`);
  t.ok(covered.fallBacks > 10, `${covered.fallBacks} jobs fell back`);
  t.ok(covered.cutBacks > 0, `${covered.cutBacks} outputs were cut back`);
  t.ok(covered.cancelledFallBacks > 0, `${covered.cancelledFallBacks} fall-backs were cancelled`);
  t.ok(covered.resumedFallBacks > 0, `${covered.resumedFallBacks} fall-backs were resumed`);
});
