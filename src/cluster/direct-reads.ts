import type { AttemptRequest } from '../model/ports.js';
import { lengthOf } from '../model/range.js';
import { steadyMs } from '../model/time.js';
import { offerOf, placeOf } from './source-offer.js';
import type { DirectRead, Presence } from './wire.js';

/** An agent that could not read from a place is offered nothing from there for this long. */
const REFUSAL_MS = 60_000;

/** Decides, for a client, which inputs its agents read themselves. All others go through Redis. */
export class DirectReads {
  /** When each refusal came, by the agent's id and the place. */
  readonly #refusedAtMs = new Map<string, number>();

  async planFor(agent: Presence, { source, range }: AttemptRequest): Promise<DirectRead | undefined> {
    if (!agent.readsDirectly || lengthOf(range) === 0) return undefined;
    const offer = offerOf(source);
    return offer && !this.#hasRefused(agent, placeOf(offer)) ? offer : undefined;
  }

  noteRefusal(agent: Presence, read: DirectRead): void {
    this.#refusedAtMs.set(`${agent.id} ${placeOf(read)}`, steadyMs());
  }

  #hasRefused(agent: Presence, place: string): boolean {
    const refusedAtMs = this.#refusedAtMs.get(`${agent.id} ${place}`) ?? -Infinity;
    return steadyMs() - refusedAtMs < REFUSAL_MS;
  }
}
