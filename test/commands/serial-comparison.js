// Runs seeded scripts through gangsaw and serially, for their bytes and statuses to be compared.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { Manager } from 'gangsaw';

const COLLATING = 'en_US.UTF-8';
const BATCH = 25;

/** One shell runs all the serial runs, since each process that Node starts costs more than the pipeline. */
function runSerially(cases, directory) {
  const lines = cases.map(
    ({ script }, index) => `cat ${index} | (${script}) >${index}.out 2>/dev/null; echo $?`,
  );
  const statuses = execFileSync('bash', ['-c', lines.join('\n')], { cwd: directory, encoding: 'utf8' });
  return cases.map((_, index) => ({
    status: Number(statuses.split('\n')[index]),
    output: readFileSync(join(directory, `${index}.out`), 'latin1'),
  }));
}

async function runBatch(cases, directory) {
  cases.forEach(({ input }, index) => writeFileSync(join(directory, String(index)), input));
  const serial = runSerially(cases, directory);
  const manager = new Manager({ workers: 2 });
  const results = cases.map(async ({ options, ...details }, index) => {
    const job = manager.submit(join(directory, String(index)), options);
    const output = await buffer(job.output).then(
      (bytes) => bytes.toString('latin1'),
      (error) => error.message,
    );
    const { works } = await job.summary;
    const actual = { status: job.exitStatus, output };
    return { ...details, locale: process.env.LC_ALL, works, actual, expected: serial[index] };
  });
  return Promise.all(results).finally(() => manager.close());
}

/**
 * Gives each case's result. Batches take turns in the two locales, so a seed's locale depends on it alone.
 */
export async function* compareSeeds(casesOf, count, firstSeed = 0) {
  const directory = mkdtempSync(join(tmpdir(), 'gs-pipelines-'));
  try {
    execFileSync('localedef', ['-i', 'en_US', '-f', 'UTF-8', join(directory, COLLATING)]);
    delete process.env.NODE_EXTRA_CA_CERTS;
    process.env.LOCPATH = directory;
    for (let seed = firstSeed; seed < firstSeed + count;) {
      const batch = Math.floor(seed / BATCH);
      const end = Math.min((batch + 1) * BATCH, firstSeed + count);
      process.env.LC_ALL = batch % 2 === 0 ? 'C' : COLLATING;
      yield* await runBatch(
        Array.from({ length: end - seed }, (_, index) => casesOf(seed + index)).flat(),
        directory,
      );
      seed = end;
    }
  } finally {
    rmSync(directory, { recursive: true });
  }
}

/** Runs the seeds that the command line names, and prints each case that differs. */
export async function report(runCases) {
  const totals = { cases: 0, inSeveralWorks: 0, differing: 0 };
  for await (const result of runCases(Number(process.argv[2]), Number(process.argv[3] ?? 0))) {
    const isWronglySplit = result.mustBeOneWork === true && result.works > 1;
    const differs = isWronglySplit || JSON.stringify(result.actual) !== JSON.stringify(result.expected);
    if (differs) console.log(JSON.stringify(result));
    totals.cases++;
    totals.inSeveralWorks += result.works > 1;
    totals.differing += differs;
    if (totals.cases % 1000 === 0) console.error(JSON.stringify(totals));
  }
  console.log(JSON.stringify(totals));
  process.exitCode = totals.differing > 0 ? 1 : 0;
}
