/** How far out of order a client's works may arrive. */
const WINDOW = 8192;

/** Remembers which works an agent has seen. Someone with Redis and no secret could otherwise have a signed one run again. */
export class Serials {
  readonly #clients = new Map<string, { floor: number; seen: Set<number> }>();

  isNew(client: string, serial: number): boolean {
    const record = this.#clients.get(client) ?? { floor: 0, seen: new Set() };
    this.#clients.set(client, record);
    if (serial <= record.floor || record.seen.has(serial)) return false;
    if (record.seen.add(serial).size > WINDOW)
      this.#raiseFloor(client, [...record.seen].sort((one, other) => one - other)[WINDOW / 2]!);
    return true;
  }

  /** The client has gone, so one number is enough to keep. */
  seal(client: string): void {
    this.#raiseFloor(client, Math.max(0, ...(this.#clients.get(client)?.seen ?? [])));
  }

  #raiseFloor(client: string, floor: number): void {
    const record = this.#clients.get(client);
    if (record)
      this.#clients.set(client, {
        floor: Math.max(floor, record.floor),
        seen: new Set([...record.seen].filter((serial) => serial > floor)),
      });
  }
}
