// Loaded into the manager by the benchmarks, to note what it alone has used.
const { readFileSync, writeFileSync } = require('node:fs');

process.on('exit', () => {
  const { userCPUTime, systemCPUTime, maxRSS } = process.resourceUsage();
  const usage = {
    cpuSeconds: (userCPUTime + systemCPUTime) / 1e6,
    // The first field is the time that this thread has run, in nanoseconds.
    mainThreadSeconds: Number.parseInt(readFileSync('/proc/thread-self/schedstat', 'latin1')) / 1e9,
    peakMiB: maxRSS / 1024,
  };
  writeFileSync('usage', JSON.stringify(usage));
});
