import tap from 'tap';
import { Sandbox, TIME_FACTOR } from './box.js';
import { Cluster } from './cluster.js';

export * from './box.js';

tap.setTimeout(900_000 * TIME_FACTOR);

/** A test in a sandbox, which must end with no process and no temporary file left. */
export function test(name, files, body, { timeout = 240_000, ...options } = {}) {
  tap.test(name, { timeout: timeout * TIME_FACTOR }, async (t) => {
    const box = new Sandbox(files, options);
    try {
      await body(t, box);
      t.same(await box.leftovers(), [], 'nothing is left behind');
    } finally {
      box.remove();
    }
  });
}

/** The same under --split, for a fixture that fails, hangs or keeps state on purpose, and so fails a trial. */
export function splitTest(name, files, body) {
  test(name, files, body, { split: true });
}

/** A test with a Redis and these agents. */
export function clusterTest(name, files, agents, body, options) {
  test(
    name,
    files,
    async (t, box) => {
      const cluster = await Cluster.start(box);
      try {
        await cluster.addAgents(agents);
        await body(t, box, cluster);
      } finally {
        await cluster.stop();
      }
    },
    options,
  );
}

/** The same under --split. */
export function splitClusterTest(name, files, agents, body) {
  clusterTest(name, files, agents, body, { split: true });
}
