/** Whether the promise was fulfilled within so many milliseconds. If it rejects first, so does this. */
export async function inTime(ms: number, promise: Promise<unknown>): Promise<boolean> {
  let timer: NodeJS.Timeout | undefined;
  const timeout = new Promise<boolean>((resolve) => {
    timer = setTimeout(resolve, ms, false);
  });
  try {
    return await Promise.race([promise.then(() => true), timeout]);
  } finally {
    clearTimeout(timer);
  }
}

/** A monotonic clock. It avoids the global `performance`, which takes milliseconds to load. */
export function steadyMs(): number {
  return process.uptime() * 1000;
}

/** Lets the event loop have a turn. */
export function nextTurn(): Promise<void> {
  return new Promise((resolve) => setImmediate(resolve));
}
