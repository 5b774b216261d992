import { MARKS, type Mark, type Outcome, type Timeline } from './timeline.js';

export interface LegendEntry {
  readonly label: string;
  readonly colour: string;
}

interface MarkSymbol extends LegendEntry {
  /** A polygon about the origin, so that the legend and the charts draw the same shape. */
  readonly points: readonly (readonly [x: number, y: number])[];
}

export const OUTCOMES: Record<Exclude<Outcome, 'done'>, LegendEntry> = {
  failed: { label: 'failed attempt', colour: '#ee6a62' },
  stopped: { label: 'stopped, not at fault', colour: '#b4bbc7' },
  unfinished: { label: 'never ended', colour: '#f3c258' },
};

/** Later symbols are drawn on top of earlier ones. */
export const SYMBOLS: Record<Mark, MarkSymbol> = {
  unfinished: {
    label: 'running when the log stops',
    colour: '#b97d00',
    points: [
      [-3, -5],
      [5, 0],
      [-3, 5],
    ],
  },
  resplit: {
    label: 'resplit',
    colour: '#5b2a9d',
    points: [
      [0, -5.5],
      [4.5, 0],
      [0, 5.5],
      [-4.5, 0],
    ],
  },
  retry: {
    label: 'retry',
    colour: '#c4281f',
    points: [
      [0, -5.5],
      [5.5, 4],
      [-5.5, 4],
    ],
  },
  failure: {
    label: 'failed for good',
    colour: '#7d1410',
    points: [
      [-4, -4],
      [4, -4],
      [4, 4],
      [-4, 4],
    ],
  },
  death: {
    label: 'worker died',
    colour: '#111111',
    points: [
      [-5, -3],
      [-3, -5],
      [0, -2],
      [3, -5],
      [5, -3],
      [2, 0],
      [5, 3],
      [3, 5],
      [0, 2],
      [-3, 5],
      [-5, 3],
      [-2, 0],
    ],
  },
};

/** The outcomes and symbols that some timeline shows. */
export function legendOf(timelines: readonly Timeline[]): LegendEntry[] {
  const tracks = timelines.flatMap((timeline) => timeline.tracks());
  const outcomes = Object.entries(OUTCOMES).filter(([name]) =>
    timelines.some(({ spans }) => spans?.some(({ outcome }) => outcome === name)),
  );
  const symbols = Object.entries(SYMBOLS).filter(([name]) =>
    tracks.some(({ marks }) => marks.some((bits) => bits & MARKS[name as Mark])),
  );
  return [...outcomes, ...symbols].map(([, entry]) => entry);
}
