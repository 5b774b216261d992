import { usageError } from './errors.js';

export const POLICIES = ['least-loaded', 'round-robin', 'random'] as const;
export type Policy = (typeof POLICIES)[number];

export interface ClusterOptions {
  /** A `redis://` or `rediss://` URL. */
  cluster?: string;
  /** Default: GANGSAW_SECRET. */
  secret?: string;
  /** Default: `least-loaded`. */
  schedule?: Policy;
  /** A shell command that starts one agent. */
  launch?: string;
  recordsPerAgent?: number;
  /** Default: 16. */
  maxAgents?: number;
  /** A folder that the client and the agents all see, through which outputs and shuffles go. */
  sharedDir?: string;
  /** Files and folders to put in the workers' directory. */
  send?: readonly string[];
  /** Variables for the workers: each is `NAME=VALUE`, or `NAME` for this process's value. */
  env?: readonly string[];
  /** Shut the cluster down after the run. */
  terminate?: boolean;
}

export function checkClusterOptions({
  cluster,
  schedule,
  launch,
  recordsPerAgent,
  maxAgents,
  terminate,
  sharedDir,
  send,
  env,
}: ClusterOptions): void {
  checkRequires(
    {
      '--schedule': schedule,
      '--launch': launch,
      '--terminate': terminate,
      '--shared-dir': sharedDir,
      '--send': send,
      '--env': env,
    },
    cluster,
    '--cluster',
  );
  checkRequires({ '--records-per-agent': recordsPerAgent, '--max-agents': maxAgents }, launch, '--launch');
  checkRequires({ '--launch': launch }, recordsPerAgent, '--records-per-agent');
  if (![send, env].every((list) => list === undefined || Array.isArray(list)))
    throw usageError('send and env must be lists of strings');
  if (schedule !== undefined && !POLICIES.includes(schedule))
    throw usageError(`--schedule must be one of ${POLICIES.join(', ')}`);
  if ([recordsPerAgent, maxAgents].some((count) => count !== undefined && !(count >= 1)))
    throw usageError('--records-per-agent and --max-agents must be 1 or more');
}

/** Throws if one of the `dependants`, which go by their flags, is given without the option that it needs. */
function checkRequires(dependants: Record<string, unknown>, needed: unknown, neededFlag: string): void {
  if (needed !== undefined) return;
  for (const [flag, value] of Object.entries(dependants))
    if (value !== undefined && value !== false) throw usageError(`${flag} needs ${neededFlag}`);
}
