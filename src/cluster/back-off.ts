import { setTimeout as sleep } from 'node:timers/promises';

export const POLL_MS_MIN = 1;
export const POLL_MS_MAX = 100;

/** Waits before the next try of a poll: twice as long for each earlier try, up to `longestMs`. */
export function backOff(earlierTries: number, longestMs: number = POLL_MS_MAX): Promise<void> {
  return sleep(Math.min(POLL_MS_MIN * 2 ** earlierTries, longestMs));
}
