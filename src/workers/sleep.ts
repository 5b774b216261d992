import type { Attempt, AttemptListener } from '../model/ports.js';

/** A longer wait would overflow a timer, which then fires at once. */
const TIMER_MS_MAX = 2 ** 31 - 1;

/** A work that only takes time, and so needs no process. */
export function startSleep(ms: number, listener: AttemptListener): Attempt {
  let timer: NodeJS.Timeout | undefined;
  const wait = (leftMs: number): void => {
    timer = leftMs > 0 ? setTimeout(wait, Math.min(leftMs, TIMER_MS_MAX), leftMs - TIMER_MS_MAX) : undefined;
    if (!timer) listener.ended({ kind: 'done' });
  };
  listener.started(null);
  wait(ms);
  return {
    progress: () => ({ consumed: 0, produced: 0 }),
    stop(): void {
      if (!timer) return;
      clearTimeout(timer);
      timer = undefined;
      listener.ended({ kind: 'deferred' });
    },
  };
}
