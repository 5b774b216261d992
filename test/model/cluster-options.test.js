import t from 'tap';
import { checkClusterOptions } from '../../dist/lib/src/model/cluster-options.js';

const cluster = 'redis://localhost';
for (const [options, message] of [
  [{ terminate: true }, '--terminate needs --cluster'],
  [{ cluster, maxAgents: 2 }, '--max-agents needs --launch'],
  [{ cluster, launch: 'x' }, '--launch needs --records-per-agent'],
  [{ cluster, schedule: 'best' }, '--schedule must be one of'],
  [{ cluster, launch: 'x', recordsPerAgent: 0 }, 'must be 1 or more'],
])
  t.throws(() => checkClusterOptions(options), { message, status: 2 }, message);
t.doesNotThrow(() => checkClusterOptions({ terminate: false }), 'an option that is off needs nothing');
t.doesNotThrow(() => checkClusterOptions({ cluster, launch: 'x', recordsPerAgent: 1 }), 'a full set passes');
