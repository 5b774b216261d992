import { setTimeout as sleep } from 'node:timers/promises';

export const BACK_OFF_MS_MIN = 1;
export const BACK_OFF_MS_MAX = 100;

/** Waits before the next try of a poll: twice as long for each earlier try, up to `longestMs`. */
export function backOff(earlierTries: number, longestMs: number = BACK_OFF_MS_MAX): Promise<void> {
  return sleep(Math.min(BACK_OFF_MS_MIN * 2 ** earlierTries, longestMs));
}
