// Runs that begin with a lead, which is then kept, trimmed, dropped or started again, while workers are killed.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { differingFiles, filesIn } from '../files/like-serial.js';
import { Sandbox, kill, lines, seq } from '../support/box.js';
import { Random } from '../support/random.js';

const WIDE = seq(4000).replace(/.+/g, (number) => number.padStart(999));
const ROWS = 'open ROWS, ">>rows"; select((select(ROWS), $| = 1)[0]);';
const ROW = 'print ROWS 0 + $_, "\\n"';

/** What comes before the records, what is done for each, and what comes after. */
const SCRIPTS = [
  ['', 'print', ''],
  [ROWS, `${ROW}; print`, ''],
  [ROWS, `${ROW}; print "$. $_"`, ''],
  [ROWS, `${ROW}; print; symlink "f", "link" if $_ == 1500`, ''],
  [ROWS, `${ROW}; print`, 'open TOTAL, ">total"; print TOTAL $.'],
];

export async function leadRun(seed, totals) {
  const random = new Random(seed);
  const [before, each, after] = SCRIPTS[seed % SCRIPTS.length];
  const pause = `select undef, undef, undef, $ENV{PAUSE} unless $_ % 10`;
  const files = { f: WIDE, rows: '', 'job.pl': `${before} while (<STDIN>) { ${pause}; ${each} } ${after}` };
  const [box, serialBox] = [new Sandbox(files), new Sandbox(files)];
  try {
    const flags = random.pick([[], [], ['-j3']]);
    const env = { PAUSE: String(random.pick([0, 0.002, 0.01, 0.02])) };
    const run = box.start(['f', ...flags, '--', 'perl', 'job.pl'], { env });
    for (let killsLeft = random.int(0, 2); killsLeft > 0 && run.child.exitCode === null; killsLeft--) {
      await sleep(random.int(50, 1500));
      const victim = random.pick(run.running);
      if (victim) kill(victim.pid);
    }
    await run.finish();
    const rows = lines(box.read('rows'));
    assert.equal(new Set(rows).size, rows.length, `run ${seed} added a row twice`);
    assert.deepEqual(await box.leftovers(), [], `run ${seed} left something behind`);
    if (run.all('work-failed').some(({ cause }) => cause === 'the lead was replaced')) totals.replaced++;
    if (run.all('work-done').length > 1) totals.split++;
    // A run that was killed unconfined may not be repeated.
    if (run.status === 137 && /is not run again, since it appends/.test(run.stderr)) {
      totals.failed++;
      return;
    }
    const serial = await serialBox.sh('PAUSE=0 perl job.pl <f');
    assert(
      run.status === 0 && run.stdout === serial.stdout,
      `run ${seed} exited ${run.status}: ${run.stderr}`,
    );
    assert.deepEqual(
      differingFiles(filesIn(box.dir), filesIn(serialBox.dir)),
      [],
      `run ${seed}'s files differ`,
    );
    totals.exact++;
  } finally {
    serialBox.remove();
    box.remove();
  }
}
