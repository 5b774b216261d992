import { isShortage } from '../model/errors.js';

const RETRY_MS = 100;
const TRIES_MAX = 600;

/** Repeats `action` for a minute while it lacks descriptors, processes or memory, which workers may hold. */
export async function patiently<Result>(
  action: () => Result | Promise<Result>,
  onWait?: () => void,
): Promise<Result> {
  for (let tries = 1; ; tries++) {
    try {
      return await action();
    } catch (error) {
      if (!isShortage(error) || tries === TRIES_MAX) throw error;
    }
    onWait?.();
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}
