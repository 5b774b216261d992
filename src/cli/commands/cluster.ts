import { terminate } from '../../cluster/client/terminate.js';
import { Link } from '../../cluster/wire/link.js';
import { describeUnverified, readRoster } from '../../cluster/wire/roster.js';
import type { Presence } from '../../cluster/wire/wire.js';
import { WorkQueue } from '../../cluster/wire/work-queue.js';
import { usageError } from '../../model/errors.js';
import { plural } from '../../model/units.js';
import { clusterFlag, flag, parseFlags, type Syntax } from '../flags.js';
import { print, printError, table } from '../print.js';

export const SYNTAX: Syntax = {
  name: 'cluster',
  usage: '(status | terminate) --cluster URL',
  about: `status     show the agents, their slots, and the clients
terminate  take no new jobs, let the accepted ones finish, stop the agents, and delete gangsaw's keys
Both need GANGSAW_SECRET.`,
  own: [clusterFlag(), flag('--json', 'the status as JSON')],
  groups: [],
  words: ['status', 'terminate'],
  examples: `Examples:
  gangsaw cluster status --cluster redis://queue:6379
  gangsaw cluster terminate --cluster redis://queue:6379`,
};

export async function main(argv: readonly string[]): Promise<number> {
  const { flags, operands } = parseFlags<{ json?: boolean }>(argv, SYNTAX);
  const action = operands.join(' ');
  if (action !== 'status' && action !== 'terminate')
    throw usageError('say gangsaw cluster status, or gangsaw cluster terminate');
  const link = await Link.connect(flags);
  try {
    if (action === 'terminate') await terminate(link, printError);
    else printStatus(await readStatus(link), flags.json === true);
  } catch (error) {
    throw link.explain(error);
  } finally {
    await link.close();
  }
  return 0;
}

interface AgentStatus {
  name: string;
  pid: number;
  slots: number;
  running: number;
  waiting: number;
  launched: boolean;
}

/** This is also the output of --json. */
interface Status {
  agents: AgentStatus[];
  clients: { host: string; pid: number }[];
  /** How many members have another secret or version. */
  strangers: number;
  terminating: boolean;
}

async function readStatus(link: Link): Promise<Status> {
  const roster = await readRoster(link);
  const agents = await Promise.all(roster.agents.map((agent) => readAgentStatus(link, agent)));
  return {
    agents: agents.sort((one, other) => one.name.localeCompare(other.name)),
    clients: roster.clients.map(({ name, pid }) => ({ host: name, pid })),
    strangers: roster.unverifiedCount,
    terminating: roster.termination !== undefined,
  };
}

async function readAgentStatus(link: Link, { id, name, pid, slots, ticket }: Presence): Promise<AgentStatus> {
  const { running, waiting } = await new WorkQueue(link, id).readLoad();
  return { name, pid, slots, running, waiting, launched: ticket !== undefined };
}

function printStatus(status: Status, asJson: boolean): void {
  if (asJson) return print(`${JSON.stringify(status)}\n`);
  const { agents, clients, strangers, terminating } = status;
  const slots = agents.reduce((sum, agent) => sum + agent.slots, 0);
  const counts = [plural(agents.length, 'agent'), plural(slots, 'slot'), plural(clients.length, 'client')];
  const sections = [`${counts.join(', ')}${terminating ? '; terminating' : ''}\n`];
  if (agents.length > 0) {
    const rows = agents.map((agent) =>
      [agent.name, agent.pid, agent.slots, agent.running, agent.waiting].map(String),
    );
    sections.push(table([['AGENT', 'PID', 'SLOTS', 'RUNNING', 'WAITING'], ...rows], [1, 2, 3, 4]));
  }
  if (clients.length > 0) {
    const rows = clients.map(({ host, pid }) => [host, String(pid)]);
    sections.push(table([['CLIENT', 'PID'], ...rows], [1]));
  }
  if (strangers > 0) sections.push(`${describeUnverified(strangers)}.\n`);
  print(sections.join('\n'));
}
