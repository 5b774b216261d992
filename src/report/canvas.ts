import type * as PlotModule from '@observablehq/plot';
import { formatCount } from '../model/units.js';
import { formatTime } from './wording.js';

export const INK = '#1d2433';
const MARGIN_RIGHT = 22;
const TICK_PIXELS_MIN = 48;
const SECOND_STEPS = [1, 2, 5, 10, 15, 30];
/** Durations that people count in. */
export const ROUND_MS = [
  1,
  2,
  5,
  10,
  20,
  50,
  100,
  200,
  500,
  ...SECOND_STEPS.map((seconds) => seconds * 1000),
  ...SECOND_STEPS.map((minutes) => minutes * 60_000),
  ...[1, 2, 6, 12, 24, 48, 168].map((hours) => hours * 3_600_000),
];

/** What every chart of a page shares. */
export interface Canvas {
  readonly Plot: typeof PlotModule;
  readonly width: number;
  readonly marginLeft: number;
  /** The longest log's length. */
  readonly elapsedMs: number;
  readonly svg: (options: PlotModule.PlotOptions) => string;
}

export async function openCanvas(width: number, marginLeft: number, elapsedMs: number): Promise<Canvas> {
  const [Plot, { parseHTML }] = await Promise.all([import('@observablehq/plot'), import('linkedom')]);
  const { document } = parseHTML('<!doctype html><html><body></body></html>') as {
    document: PlotModule.PlotOptions['document'];
  };
  const shared = {
    document,
    width,
    marginLeft,
    marginRight: MARGIN_RIGHT,
    marginBottom: 26,
    style: { fontSize: '11px' },
  };
  return {
    Plot,
    width,
    marginLeft,
    elapsedMs,
    svg: (options) => (Plot.plot({ ...shared, ...options }) as { outerHTML: string }).outerHTML,
  };
}

/** The axis of the time since each log's first event. */
export function timeScale({ width, marginLeft, elapsedMs }: Canvas): PlotModule.ScaleOptions {
  const ticksMax = (width - marginLeft - MARGIN_RIGHT) / TICK_PIXELS_MIN;
  const leastMs = elapsedMs / ticksMax;
  const stepMs = ROUND_MS.find((ms) => ms >= leastMs) ?? leastMs;
  const ticks = Array.from({ length: Math.floor(elapsedMs / stepMs) + 1 }, (_, index) => index * stepMs);
  return {
    type: 'linear',
    domain: [0, elapsedMs],
    ticks,
    tickFormat: tickText,
    tickSize: 3,
    grid: true,
    label: null,
  };
}

/** An axis from 0 to a whole number. */
export function countScale(most: number, ticksMax: number): PlotModule.ScaleOptions {
  const ticks = Math.min(most, ticksMax);
  return { domain: [0, most], ticks, tickFormat: formatCount, tickSize: 0, grid: true, label: null };
}

/** `2m` for `2m00s`. */
export function tickText(ms: number): string {
  return ms === 0 ? '0' : formatTime(ms).replace(/(?<=[mh])00[sm]$/, '');
}
