import { printable } from '../model/text.js';
import type { Report } from './report.js';
import type { Track } from './timeline.js';

const BANDS_MAX = 24;
/** No red, amber or grey: those say how an attempt ended. */
const COLOURS = [
  '#4a7fd4',
  '#2fae9b',
  '#9571d9',
  '#86b546',
  '#56bde8',
  '#d583c4',
  '#34508f',
  '#2d7d5c',
] as const;
const OTHERS_COLOUR = '#6b7f9e';

/** The tracks of one agent, or of the local slots, which the charts draw together in one colour. */
export interface Band {
  /** Unset for local slots. */
  readonly agent: string | undefined;
  readonly colour: string;
  readonly tracks: readonly Track[];
}

export interface BandedReport extends Report {
  readonly bands: readonly Band[];
}

/** Gives each report its bands. An agent has the same colour in all of them. */
export function withBands(reports: readonly Report[]): BandedReport[] {
  const timelines = reports.map(({ tally }) => tally.timeline);
  const agentNames = [...new Set(timelines.flatMap(({ agents }) => [...agents.keys()]))];
  agentNames.sort(new Intl.Collator('en', { numeric: true }).compare);
  const firstAgentColour = timelines.some(({ slots }) => slots.size > 0) ? 1 : 0;
  return reports.map((report) => {
    const { slots, agents } = report.tally.timeline;
    const slotTracks = [...slots.values()].sort((a, b) => a.index - b.index);
    const local = { agent: undefined, colour: colourAt(0), tracks: slotTracks };
    const remote = agentNames.map((name, index) => ({
      agent: printable(name),
      colour: colourAt(firstAgentColour + index),
      tracks: agents.get(name) ?? [],
    }));
    const bands = [local, ...remote].filter(({ tracks }) => tracks.length > 0);
    return { ...report, bands: joinExcess(bands) };
  });
}

function colourAt(index: number): string {
  return COLOURS[index % COLOURS.length] ?? COLOURS[0];
}

/** Where there are too many bands, the last ones become one. */
function joinExcess(bands: readonly Band[]): readonly Band[] {
  if (bands.length <= BANDS_MAX) return bands;
  const kept = bands.slice(0, BANDS_MAX - 1);
  const rest = bands.slice(BANDS_MAX - 1);
  const tracks = rest.flatMap((band) => band.tracks);
  return [...kept, { agent: `${rest.length} others`, colour: OTHERS_COLOUR, tracks }];
}

export interface LoadInterval {
  fromMs: number;
  toMs: number;
  /** The mean number of works running. */
  running: number;
}

/** How busy some tracks were, in intervals of about `stepMs`. */
export function loadOf(tracks: readonly Track[], { tally }: Report, stepMs: number): LoadInterval[] {
  const { binMs } = tally.timeline;
  const binsPerStep = Math.max(1, Math.round(stepMs / binMs));
  const intervals = [];
  for (let firstBin = 0; firstBin * binMs < tally.elapsedMs; firstBin += binsPerStep) {
    const endBin = firstBin + binsPerStep;
    const fromMs = firstBin * binMs;
    const toMs = Math.min(tally.elapsedMs, endBin * binMs);
    let busyMs = 0;
    for (const track of tracks) {
      for (let bin = firstBin; bin < endBin; bin++) busyMs += track.busyMsIn(bin);
    }
    intervals.push({ fromMs, toMs, running: busyMs / (toMs - fromMs) });
  }
  return intervals;
}
