import { formatDuration } from '../../model/units.js';
import type { Link } from '../wire/link.js';
import { announce, presenceOf } from '../wire/roster.js';
import { LEASE_MS, POLL_MS, RENEW_MS } from '../wire/wire.js';

/** After this long without Redis, the agents' leases may have lapsed. */
const OUTAGE_MS = LEASE_MS - RENEW_MS;
/**
 * By this long after an interruption, every agent that lives is back, and every work that was lost is known.
 */
const RECOVERY_MS = 2 * LEASE_MS;

/** Something that loses works through no fault of an agent. */
export interface Interruption {
  /** In words, for messages. */
  readonly cause: string;
  /** Whether the client's keys are gone, and so all its works. */
  readonly lostKeys: boolean;
  /** When it was noticed, by the wall clock, which also counts the time for which the host was suspended. */
  readonly atMs: number;
}

/**
 * Renews a client's presence, and tells from each renewal whether the client was interrupted, and by what.
 */
export class ClientLease {
  readonly #link: Link;
  readonly #onInterrupted: (interruption: Interruption) => void;
  readonly #pauseTimer = setInterval(() => this.#measurePause(), POLL_MS).unref();
  #lastTickMs = Date.now();
  /** The longest time, since the last renewal, for which this process did not run. */
  #longestPauseMs = 0;
  #renewedMs = Date.now();
  /** Each renewal writes its number. To find an older number, or none, shows that Redis lost data. */
  #renewalCount = 0;
  #renewing: Promise<void> | undefined;
  #lastInterruption: Interruption | undefined;
  #isClosed = false;

  constructor(link: Link, onInterrupted: (interruption: Interruption) => void) {
    this.#link = link;
    this.#onInterrupted = onInterrupted;
  }

  /** Whether agents may be missing from the roster only because they have yet to come back. */
  get isRecovering(): boolean {
    return this.#recentInterruption(LEASE_MS) !== undefined;
  }

  /** The first call joins the cluster. Calls that overlap share one renewal. */
  renew(): Promise<void> {
    if (this.#isClosed) return Promise.resolve();
    this.#renewing ??= this.#renew().finally(() => (this.#renewing = undefined));
    return this.#renewing;
  }

  /** The interruption that explains the loss of a work that began at `beganMs`, if there is one. */
  async interruptionSince(beganMs: number): Promise<Interruption | undefined> {
    // A renewal that is under way may have been answered before the loss.
    await this.#renewing?.catch(() => {});
    await this.renew().catch(() => {});
    const interruption = this.#recentInterruption(RECOVERY_MS);
    // Until each agent has renewed again, a new work may go to one whose lease is about to lapse.
    return interruption && beganMs < interruption.atMs + RENEW_MS ? interruption : undefined;
  }

  close(): void {
    this.#isClosed = true;
    clearInterval(this.#pauseTimer);
  }

  async #renew(): Promise<void> {
    const expected = this.#renewalCount;
    const presence = presenceOf(this.#link, 'client', { renewal: expected + 1 });
    const previous = await announce(this.#link, presence);
    this.#measurePause();
    const pausedMs = this.#longestPauseMs;
    const gapMs = Date.now() - this.#renewedMs;
    this.#renewalCount++;
    this.#renewedMs = Date.now();
    this.#longestPauseMs = 0;

    const lostKeys = (previous?.renewal ?? 0) < expected;
    const wasCutOff = gapMs - pausedMs >= OUTAGE_MS;
    if (!lostKeys && !wasCutOff) return;
    this.#lastInterruption = { cause: this.#causeOf(pausedMs, gapMs), lostKeys, atMs: Date.now() };
    this.#onInterrupted(this.#lastInterruption);
  }

  #causeOf(pausedMs: number, gapMs: number): string {
    const seconds = (ms: number): string => formatDuration(Math.round(ms / 1000) * 1000);
    if (pausedMs >= LEASE_MS)
      return `this process was stopped for ${seconds(pausedMs)}, so the cluster dropped its works`;
    if (gapMs >= OUTAGE_MS) return `Redis at ${this.#link.serverName} was out of reach for ${seconds(gapMs)}`;
    return `Redis at ${this.#link.serverName} restarted, or its keys were deleted`;
  }

  #measurePause(): void {
    const nowMs = Date.now();
    this.#longestPauseMs = Math.max(this.#longestPauseMs, nowMs - this.#lastTickMs);
    this.#lastTickMs = nowMs;
  }

  #recentInterruption(withinMs: number): Interruption | undefined {
    const last = this.#lastInterruption;
    return last && Date.now() - last.atMs < withinMs ? last : undefined;
  }
}
