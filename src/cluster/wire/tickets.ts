// A client leaves a ticket in Redis for each agent that it launches, and an agent that starts takes one. So
// the agent learns that it was launched, and the client that a launch succeeded, even where ssh passes no
// variable on.
import type { Link } from './link.js';
import { KEYS } from './wire.js';

/** A cloud may take minutes to boot a host. */
export const TICKET_TTL_MS = 600_000;

/** Gives the ticket as Redis holds it, which `withdrawTicket` needs. */
export async function offerTicket(link: Link, ticket: string): Promise<string> {
  const sealed = link.cipher.seal('ticket', { ticket });
  await link.redis.multi().rpush(KEYS.tickets, sealed).pexpire(KEYS.tickets, TICKET_TTL_MS).exec();
  return sealed;
}

/** Takes the oldest ticket, which need not be that of the launch that started this agent. */
export async function takeTicket({ redis, cipher }: Link): Promise<string | undefined> {
  const sealed = await redis.lpop(KEYS.tickets);
  return cipher.open<{ ticket: string }>('ticket', sealed)?.ticket;
}

export async function withdrawTicket(link: Link, sealed: string): Promise<void> {
  await link.redis.lrem(KEYS.tickets, 1, sealed);
}

export function countTickets({ redis }: Link): Promise<number> {
  return redis.llen(KEYS.tickets);
}
