const BINS = 1024;
/** Past this many attempts there is no room to draw each, and only the bins are kept. */
const SPANS_MAX = 3000;

/** Bits, since one bin may hold several marks. */
export const MARKS = { retry: 1, resplit: 2, death: 4, failure: 8, unfinished: 16 } as const;
export type Mark = keyof typeof MARKS;
/** `stopped` is for an attempt that was not at fault. */
export type Outcome = 'done' | 'failed' | 'stopped' | 'unfinished';

/** Attempts that ran one after another: a local slot's, or as many of an agent's as do not overlap. */
export class Track {
  /** For each bin of time, how long an attempt was running. */
  readonly busyMs = new Float32Array(BINS);
  /** For each bin of time, the bits of `MARKS`. */
  readonly marks = new Uint8Array(BINS);
  readonly index: number;
  isOccupied = false;

  constructor(index: number) {
    this.index = index;
  }

  busyMsIn(bin: number): number {
    return this.busyMs[bin] ?? 0;
  }

  marksIn(bin: number): number {
    return this.marks[bin] ?? 0;
  }

  /** Joins the bins in pairs, which frees the later half. */
  halveResolution(): void {
    for (let bin = 0; bin < BINS / 2; bin++) {
      this.busyMs[bin] = this.busyMsIn(2 * bin) + this.busyMsIn(2 * bin + 1);
      this.marks[bin] = this.marksIn(2 * bin) | this.marksIn(2 * bin + 1);
    }
    this.busyMs.fill(0, BINS / 2);
    this.marks.fill(0, BINS / 2);
  }
}

/** One attempt, from its start to its end. */
export interface Span {
  track: Track;
  fromMs: number;
  toMs: number;
  outcome: Outcome;
  path: string;
  start: number;
  end: number | null;
  line: number | undefined;
  cause: string | undefined;
}

/** What ran where and when, in a fixed number of bins that widen as the log goes on. */
export class Timeline {
  readonly slots = new Map<number, Track>();
  readonly agents = new Map<string, Track[]>();
  /** For marks that belong to no worker. */
  readonly general = new Track(0);
  /** Unset once there are too many to draw. */
  spans: Span[] | undefined = [];
  binMs = 1;

  /** Returns the track for an attempt that is starting. `add` frees it. */
  occupy(slot: number, agent: string | undefined): Track {
    const track = agent === undefined ? this.#trackOfSlot(slot) : this.#freeTrackOn(agent);
    track.isOccupied = true;
    return track;
  }

  add(span: Span): void {
    const { track, fromMs, toMs } = span;
    track.isOccupied = false;
    if (this.spans?.length === SPANS_MAX) this.spans = undefined;
    this.spans?.push(span);
    // The later time goes first, since it may widen the bins.
    const lastBin = this.#binAt(toMs);
    for (let bin = this.#binAt(fromMs); bin <= lastBin; bin++) {
      const overlapMs = Math.min(toMs, (bin + 1) * this.binMs) - Math.max(fromMs, bin * this.binMs);
      track.busyMs[bin] = track.busyMsIn(bin) + overlapMs;
    }
  }

  mark(track: Track, mark: Mark, atMs: number): void {
    const bin = this.#binAt(atMs);
    track.marks[bin] = track.marksIn(bin) | MARKS[mark];
  }

  tracks(): Track[] {
    return [this.general, ...this.slots.values(), ...[...this.agents.values()].flat()];
  }

  #trackOfSlot(slot: number): Track {
    const track = this.slots.get(slot) ?? new Track(slot);
    this.slots.set(slot, track);
    return track;
  }

  /** An event's `slot` is the client's, and says nothing of where on the agent a work ran. */
  #freeTrackOn(agent: string): Track {
    const tracks = this.agents.get(agent) ?? [];
    this.agents.set(agent, tracks);
    const free = tracks.find(({ isOccupied }) => !isOccupied);
    if (free) return free;
    const added = new Track(tracks.length);
    tracks.push(added);
    return added;
  }

  /** Widens the bins until one holds `ms`. */
  #binAt(ms: number): number {
    while (ms >= BINS * this.binMs) {
      for (const track of this.tracks()) track.halveResolution();
      this.binMs *= 2;
    }
    return Math.floor(ms / this.binMs);
  }
}
