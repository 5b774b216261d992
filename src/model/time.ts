/** Whether the promise was fulfilled within so many milliseconds. If it rejects first, so does this. */
export async function inTime(ms: number, promise: Promise<unknown>): Promise<boolean> {
  let timer: NodeJS.Timeout | undefined;
  try {
    return await Promise.race([
      promise.then(() => true),
      new Promise<boolean>((resolve) => (timer = setTimeout(resolve, ms, false))),
    ]);
  } finally {
    clearTimeout(timer);
  }
}

/** A steady clock. The global `performance` takes milliseconds to load. */
export function steadyMs(): number {
  return process.uptime() * 1000;
}

/** Lets the event loop have a turn. */
export function nextTurn(): Promise<void> {
  return new Promise((resolve) => setImmediate(resolve));
}
