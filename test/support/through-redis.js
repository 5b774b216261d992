import { clusterTest } from '../support/sandbox.js';

/** A cluster's test whose agents get every input through Redis, as agents that share no disk do. */
export function throughRedisTest(name, files, agents, body) {
  clusterTest(name, files, {}, async (t, box, cluster) => {
    cluster.agentFlags = ['--no-direct-reads'];
    await cluster.addAgents(agents);
    await body(t, box, cluster);
  });
}
