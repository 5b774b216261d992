import { printable } from '../model/text.js';
import type { Report } from './report.js';
import type { Lane } from './timeline.js';

const BANDS_MAX = 24;
/** No red, amber or grey: those say how an attempt ended. */
const COLOURS = ['#4a7fd4', '#2fae9b', '#9571d9', '#86b546', '#56bde8', '#d583c4', '#34508f', '#2d7d5c'];

/** The lanes of one agent, or this machine's slots. */
export interface Band {
  /** Unset for local slots. */
  readonly agent: string | undefined;
  readonly colour: string;
  readonly lanes: readonly Lane[];
}

/** The bands of each log. An agent has the same colour in all of them. */
export function bandsOf(reports: readonly Report[]): Band[][] {
  const names = [...new Set(reports.flatMap(({ tally }) => [...tally.timeline.agents.keys()]))].sort(
    new Intl.Collator('en', { numeric: true }).compare,
  );
  const first = reports.some(({ tally }) => tally.timeline.slots.size > 0) ? 1 : 0;
  return reports.map(
    ({
      tally: {
        timeline: { slots, agents },
      },
    }) => {
      const local = {
        agent: undefined,
        colour: COLOURS[0]!,
        lanes: [...slots.values()].sort((a, b) => a.index - b.index),
      };
      const remote = names.map((name, index) => ({
        agent: printable(name),
        colour: COLOURS[(first + index) % COLOURS.length]!,
        lanes: agents.get(name) ?? [],
      }));
      const bands: Band[] = [local, ...remote].filter(({ lanes }) => lanes.length > 0);
      if (bands.length <= BANDS_MAX) return bands;
      const rest = bands.splice(BANDS_MAX - 1);
      return [
        ...bands,
        { agent: `${rest.length} others`, colour: '#6b7f9e', lanes: rest.flatMap(({ lanes }) => lanes) },
      ];
    },
  );
}

export interface Stretch {
  fromMs: number;
  toMs: number;
  /** The mean number of works running. */
  running: number;
}

/** How busy some lanes were, in stretches of about `stepMs`. */
export function stretchesOf(
  lanes: readonly Lane[],
  {
    tally: {
      timeline: { binMs },
      elapsedMs,
    },
  }: Report,
  stepMs: number,
): Stretch[] {
  const bins = Math.max(1, Math.round(stepMs / binMs));
  const stretches = [];
  for (let bin = 0; bin * binMs < elapsedMs; bin += bins) {
    const [fromMs, toMs] = [bin * binMs, Math.min(elapsedMs, (bin + bins) * binMs)];
    let busyMs = 0;
    for (const lane of lanes)
      for (let index = bin; index < bin + bins; index++) busyMs += lane.busyMs[index] ?? 0;
    stretches.push({ fromMs, toMs, running: busyMs / (toMs - fromMs) });
  }
  return stretches;
}
