import { splitClusterTest } from '../support/sandbox.js';

/** A cluster test under --split whose agents get every input through Redis, as if they shared no disk. */
export function throughRedisTest(name, files, agents, body) {
  splitClusterTest(name, files, {}, async (t, box, cluster) => {
    cluster.agentFlags = ['--no-direct-reads'];
    await cluster.addAgents(agents);
    await body(t, box, cluster);
  });
}
