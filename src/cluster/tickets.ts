// A client leaves a ticket in Redis for each agent that it launches, and an agent that starts takes one. So
// the agent learns that it was launched, and the client that a launch succeeded, even where ssh passes no
// variable on.
import type { Link } from './link.js';
import { KEYS } from './wire.js';

/** A cloud may take minutes to boot a host. */
export const TICKET_TTL_MS = 600_000;

export async function offerTicket(link: Link, ticket: string): Promise<void> {
  const signed = signTicket(link, ticket);
  await link.redis.multi().rpush(KEYS.tickets, signed).pexpire(KEYS.tickets, TICKET_TTL_MS).exec();
}

/** Takes the oldest ticket, which need not be that of the launch that started this agent. */
export async function takeTicket({ redis, signer }: Link): Promise<string | undefined> {
  const signed = await redis.lpop(KEYS.tickets);
  return signer.verify<{ ticket: string }>('ticket', signed)?.ticket;
}

export async function withdrawTicket(link: Link, ticket: string): Promise<void> {
  await link.redis.lrem(KEYS.tickets, 1, signTicket(link, ticket));
}

export function countTickets({ redis }: Link): Promise<number> {
  return redis.llen(KEYS.tickets);
}

function signTicket({ signer }: Link, ticket: string): string {
  return signer.sign('ticket', { ticket });
}
