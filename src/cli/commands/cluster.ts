import { Link } from '../../cluster/link.js';
import { readRoster, strangersText, type Roster } from '../../cluster/roster.js';
import { terminate } from '../../cluster/terminate.js';
import { usageError } from '../../model/errors.js';
import { plural } from '../../model/units.js';
import { clusterFlag, flag, parseFlags, type Syntax } from '../flags.js';
import { print, printError, table } from '../print.js';

const SYNTAX: Syntax = {
  name: 'cluster',
  usage: '(status | terminate) --cluster URL',
  about: `status     show the agents, their slots, and the clients
terminate  take no new jobs, let the accepted ones finish, stop the agents, and delete gangsaw's keys
Both need GANGSAW_SECRET.`,
  own: [clusterFlag(), flag('--json', 'the status as JSON')],
  groups: [],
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
    else print((flags.json ? asJson : asText)(await readRoster(link)));
  } catch (error) {
    throw link.explain(error);
  } finally {
    await link.close();
  }
  return 0;
}

interface Status {
  agents: { name: string; pid: number; slots: number; running: number; waiting: number; launched: boolean }[];
  clients: { host: string; pid: number }[];
  strangers: number;
  terminating: boolean;
}

function statusOf({ agents, clients, strangers, termination }: Roster): Status {
  return {
    agents: agents
      .map(({ name, pid, slots, running, waiting, ticket }) => ({
        name,
        pid,
        slots,
        running,
        waiting,
        launched: ticket !== undefined,
      }))
      .sort((one, other) => one.name.localeCompare(other.name)),
    clients: clients.map(({ name, pid }) => ({ host: name, pid })),
    strangers,
    terminating: termination !== undefined,
  };
}

function asJson(roster: Roster): string {
  return `${JSON.stringify(statusOf(roster))}\n`;
}

function asText(roster: Roster): string {
  const { agents, clients, strangers, terminating } = statusOf(roster);
  const slots = agents.reduce((sum, agent) => sum + agent.slots, 0);
  return [
    `${plural(agents.length, 'agent')}, ${plural(slots, 'slot')}, ${plural(clients.length, 'client')}${terminating ? '; terminating' : ''}\n`,
    agents.length > 0 &&
      table(
        [
          ['AGENT', 'PID', 'SLOTS', 'RUNNING', 'WAITING'],
          ...agents.map((agent) =>
            [agent.name, agent.pid, agent.slots, agent.running, agent.waiting].map(String),
          ),
        ],
        [1, 2, 3, 4],
      ),
    clients.length > 0 &&
      table([['CLIENT', 'PID'], ...clients.map(({ host, pid }) => [host, String(pid)])], [1]),
    strangers > 0 && `${strangersText(strangers)}.\n`,
  ]
    .filter(Boolean)
    .join('\n');
}
