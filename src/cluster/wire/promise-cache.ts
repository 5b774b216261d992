/** Makes each value once, however many ask for it meanwhile. After a failure, the next caller tries again. */
export class PromiseCache<Value> {
  readonly #byKey = new Map<string, Promise<Value>>();

  get(key: string, make: () => Promise<Value>): Promise<Value> {
    const known = this.#byKey.get(key);
    if (known) return known;
    const making = make();
    this.#byKey.set(key, making);
    making.catch(() => this.#byKey.delete(key));
    return making;
  }
}
