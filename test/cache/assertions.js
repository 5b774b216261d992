/** The input bytes that workers have been given in a run. */
export const bytesRun = (run) => run.all('work-done').reduce((sum, { start, end }) => sum + end - start, 0);

/** Runs a script on `f` under the cache `c`, and compares that with its serial run. */
export async function runCached(t, box, script, { flags = [], input = 'f', cat = 'cat', ...options } = {}) {
  const run = await box.run([input, '--cache', 'c', ...flags, '-c', script], options);
  const serial = await box.sh(`${cat} ${input} | { ${script}; }`, options);
  t.equal(run.status, serial.status, `the serial run's status: ${run.stderr}`);
  t.ok(run.raw.equals(serial.raw), 'and its output');
  return run;
}

export function assertAllReused(t, run, what = 'all is reused') {
  t.match(run.stderr, /^gangsaw: reused all of .* from the cache$/m, what);
  const kinds = new Set(run.events.map(({ event }) => event));
  t.same([...kinds], ['job-started', 'work-reused', 'job-ended'], 'and nothing is started');
}

export function assertNothingReused(t, run, reason) {
  t.match(
    /reused nothing from the cache: (.*)/.exec(run.stderr)?.[1],
    reason,
    `nothing is reused: ${reason}`,
  );
}
