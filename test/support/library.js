import { buffer } from 'node:stream/consumers';
import { Manager } from 'gangsaw';

// It adds 40 ms to the start of every Node worker.
delete process.env.NODE_EXTRA_CA_CERTS;

/** One job through the library: its output, its summary and the manager's events. */
export async function through(path, options) {
  const manager = new Manager(options);
  const events = [];
  manager.on('event', (event) => events.push(event));
  const job = manager.submit(path);
  const output = await buffer(job.output).catch(() => undefined);
  await manager.close();
  return { output, summary: await job.summary, events };
}

/** The distinct outputs, as latin1, over each range size from 1 to `size`. A failure counts as its message. */
export async function atEveryCut(path, size, options) {
  const manager = new Manager(options);
  const jobs = Array.from({ length: size }, (_, index) => manager.submit(path, { rangeSize: index + 1 }));
  const outputs = await Promise.all(
    jobs.map((job) =>
      buffer(job.output).then(
        (output) => output.toString('latin1'),
        (error) => error.message,
      ),
    ),
  );
  await manager.close();
  return [...new Set(outputs)];
}
