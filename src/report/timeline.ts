const BINS = 1024;
/** Past this many attempts there is no room to draw each, and only the bins are kept. */
export const SPANS_MAX = 3000;

/** Bits, since one bin may hold several. */
export const MARKS = { retry: 1, resplit: 2, death: 4, failure: 8, unfinished: 16 } as const;
export type Mark = keyof typeof MARKS;
/** `stopped` is for an attempt that was not at fault. */
export type Outcome = 'done' | 'failed' | 'stopped' | 'unfinished';

/** A local slot, or one of the places that an agent's overlapping works need. */
export class Lane {
  readonly busyMs = new Float32Array(BINS);
  readonly marks = new Uint8Array(BINS);
  readonly index: number;
  taken = false;

  constructor(index: number) {
    this.index = index;
  }
}

export interface Span {
  lane: Lane;
  fromMs: number;
  toMs: number;
  outcome: Outcome;
  path: string;
  start: number;
  end: number | null;
  cause: string | undefined;
}

/** What ran where and when, in a fixed number of bins that widen as the log goes on. */
export class Timeline {
  readonly slots = new Map<number, Lane>();
  readonly agents = new Map<string, Lane[]>();
  /** For marks that belong to no worker. */
  readonly general = new Lane(0);
  spans: Span[] | undefined = [];
  binMs = 1;

  /** An event's `slot` says nothing of where on an agent a work ran, so it gets the first free lane there. */
  take(slot: number, agent: string | undefined): Lane {
    if (agent === undefined) return this.slots.get(slot) ?? this.slots.set(slot, new Lane(slot)).get(slot)!;
    const lanes = this.agents.get(agent) ?? this.agents.set(agent, []).get(agent)!;
    const lane = lanes.find(({ taken }) => !taken) ?? (lanes[lanes.length] = new Lane(lanes.length));
    lane.taken = true;
    return lane;
  }

  add(span: Span): void {
    const { lane, fromMs, toMs } = span;
    lane.taken = false;
    if (this.spans && this.spans.push(span) > SPANS_MAX) this.spans = undefined;
    const last = this.#binAt(toMs);
    for (let bin = this.#binAt(fromMs); bin <= last; bin++) {
      lane.busyMs[bin]! += Math.min(toMs, (bin + 1) * this.binMs) - Math.max(fromMs, bin * this.binMs);
    }
  }

  mark(lane: Lane, mark: Mark, atMs: number): void {
    const bin = this.#binAt(atMs);
    lane.marks[bin]! |= MARKS[mark];
  }

  lanes(): Lane[] {
    return [this.general, ...this.slots.values(), ...[...this.agents.values()].flat()];
  }

  #binAt(ms: number): number {
    for (; ms >= BINS * this.binMs; this.binMs *= 2) {
      for (const { busyMs, marks } of this.lanes()) {
        for (let bin = 0; bin < BINS / 2; bin++) {
          busyMs[bin] = busyMs[2 * bin]! + busyMs[2 * bin + 1]!;
          marks[bin] = marks[2 * bin]! | marks[2 * bin + 1]!;
        }
        busyMs.fill(0, BINS / 2);
        marks.fill(0, BINS / 2);
      }
    }
    return Math.floor(ms / this.binMs);
  }
}
