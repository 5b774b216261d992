// Runs whose workers and manager are killed at random, and that are resumed until they are done.
// The filters are typed as users would type them, so a manager may also die during its trial.
import assert from 'node:assert/strict';
import { gzipSync } from 'node:zlib';
import { differingFiles, filesIn } from '../files/like-serial.js';
import { Sandbox, persistent, seq } from '../support/box.js';
import { killUntilDone } from './kills.js';

const SLOW_COPY = '$| = 1; select(undef, undef, undef, 0.004) unless ++$n % 25';
const LINES = seq(12_000);
const CSV = `id,text\n${seq(4000).replace(/\n/g, ',"a\n1,""b""\nc"\n')}`;

const CASES = [
  { files: { a: LINES }, args: ['--', 'perl', '-pe', SLOW_COPY], serial: 'cat a' },
  { files: { a: LINES }, args: persistent('slow', '0.0002'), serial: 'cat a' },
  {
    files: { a: gzipSync(LINES), b: seq(900), c: '' },
    args: ['--', 'perl', '-pe', SLOW_COPY],
    serial: 'zcat a; cat b c',
  },
  {
    files: { 'a.csv': CSV },
    args: ['--range-size', '2k', '--', 'perl', '-pe', SLOW_COPY],
    serial: 'cat a.csv',
  },
  {
    files: { a: LINES },
    args: ['--range-size', '3k', '-c', `perl -pe '${SLOW_COPY}' | grep 7 | sort -r`],
    serial: 'grep 7 a | sort -r',
  },
];

/**
 * The trial's samples miss the record that sets the latch, and the next cut shows it. It is a file, since the
 * table would refuse the one-liner.
 */
const LATCH = {
  'latch.pl': `$| = 1;
while (<STDIN>) {
  select(undef, undef, undef, 0.001) unless ++$n % 25;
  print $seen ? "late $_" : $_;
  $seen = 1 if $_ == 7013;
}
`,
};

const FALL_BACK_CASES = [
  { files: { a: LINES }, args: ['--', 'perl', 'latch.pl'], serial: 'perl latch.pl <a' },
  {
    files: { b: seq(3000), a: LINES },
    args: ['--range-size', '3k', '--', 'perl', 'latch.pl'],
    serial: 'perl latch.pl <b; perl latch.pl <a',
  },
  {
    files: { a: LINES },
    args: ['--range-size', '3k', '-c', 'perl latch.pl | sort'],
    serial: 'perl latch.pl <a | sort',
  },
];

/** It opens its input, and writes in every way that can be joined. */
const SIFT = {
  rows: 'an old row\n',
  kept: 'an old file\n',
  'sift.pl': `open IN, "a"; open KEPT, ">kept.tmp"; open ROWS, ">>rows"; open PACKED, "| gzip >all.gz"; mkdir "by";
print KEPT "<rows>\\n";
while (<IN>) {
  select(undef, undef, undef, 0.002) unless ++$n % 25;
  $key = $_ % 40;
  open $by{$key}, ">by/$key.txt" unless $by{$key};
  print { $by{$key} } $_;
  print KEPT;
  print ROWS;
  print PACKED;
  print;
}
print KEPT "</rows>\\n";
close PACKED or kill 9, $$;
rename "kept.tmp", "kept";
`,
};

const OWN_FILES_CASES = [
  { args: ['--', 'perl', 'sift.pl'], serial: 'perl sift.pl' },
  { args: ['--range-size', '3k', '--', 'perl', 'sift.pl'], serial: 'perl sift.pl' },
];

export function ownFilesRun(seed, totals) {
  const ownFilesCase = OWN_FILES_CASES[seed % OWN_FILES_CASES.length];
  return runUntilDone(
    seed,
    { ...ownFilesCase, files: { a: LINES }, scripts: SIFT, minWorkers: 2, msMorePerLife: 400 },
    totals,
  );
}

export function resumedRun(seed, totals) {
  return runUntilDone(seed, CASES[seed % CASES.length], totals);
}

export function fallBackRun(seed, totals) {
  const fallBackCase = FALL_BACK_CASES[seed % FALL_BACK_CASES.length];
  return runUntilDone(
    seed,
    { ...fallBackCase, scripts: LATCH, isOneWorkAtLast: true, msMorePerLife: 500 },
    totals,
  );
}

async function runUntilDone(seed, { files, scripts, args, serial, ...how }, totals) {
  const box = new Sandbox({ ...files, ...scripts });
  const serialBox = new Sandbox({ ...files, ...scripts });
  try {
    const isDone = () => box.read('out') !== undefined;
    await killUntilDone(
      seed,
      box,
      { args: ['-o', 'out', ...Object.keys(files), ...args], isDone, ...how },
      totals,
    );
    await serialBox.sh(`{ ${serial}; } >out`);
    // A manager that is killed just after it has named its output leaves its side files.
    const differing = differingFiles(filesIn(box.dir), filesIn(serialBox.dir)).filter(
      (name) => !name.startsWith('out.gangsaw-'),
    );
    assert.deepEqual(differing, [], `run ${seed} differs from the serial run`);
  } finally {
    serialBox.remove();
    box.remove();
  }
}
