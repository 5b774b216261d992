/** The most serial numbers that are remembered one by one for a client. Its works arrive nearly in order. */
const REMEMBERED_MAX = 8192;

interface SeenSerials {
  /** Every number up to this one counts as seen. */
  floor: number;
  readonly aboveFloor: Set<number>;
}

/**
 * Remembers the serial numbers of the works that an agent has seen. Someone with access to Redis, but without
 * the secret, could otherwise have a sealed work run again.
 */
export class ReplayFilter {
  readonly #byClient = new Map<string, SeenSerials>();

  /** Says whether the serial number is new, and remembers it. */
  admit(client: string, serial: number): boolean {
    const seen = this.#byClient.get(client) ?? { floor: 0, aboveFloor: new Set() };
    this.#byClient.set(client, seen);
    if (serial <= seen.floor || seen.aboveFloor.has(serial)) return false;
    seen.aboveFloor.add(serial);
    if (seen.aboveFloor.size > REMEMBERED_MAX) raiseFloor(seen, REMEMBERED_MAX / 2);
    return true;
  }

  /** For a client that has gone: keeps only its highest number. */
  compact(client: string): void {
    const seen = this.#byClient.get(client);
    if (seen) raiseFloor(seen, seen.aboveFloor.size);
  }
}

/** Raises the floor over the lowest `count` numbers, which then need no entries. */
function raiseFloor(seen: SeenSerials, count: number): void {
  const ascending = [...seen.aboveFloor].sort((one, other) => one - other);
  for (const serial of ascending.slice(0, count)) {
    seen.aboveFloor.delete(serial);
    seen.floor = serial;
  }
}
