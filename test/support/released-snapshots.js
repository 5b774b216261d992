import { spawnSync } from 'node:child_process';
import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { exec, split } from '../flow/lines.js';
import { seq } from './box.js';
import { read, repeat } from './records.js';
import { FLOW, WATCH } from './released-lists.js';
import { FIXTURE_DIRECTORY, RELEASED, editJournal } from './released.js';

/** Copies its work and notes it in `seen`. A work that starts at `line` waits until `go` exists. */
const copier = (line = 5) =>
  `x=$(cat); case $x in ${line}*) [ -e go ] || sleep 99;; esac; [ -z "$x" ] || echo "$x" | tee -a seen\n`;
const BY_LINE = ['-j3', '--range-size', '1'];
const FILES = { a: seq(9), 'copy.sh': copier() };
const READS = repeat(4, (id) => read(`r${id}/1`) + read(`r${id}/2`));
const REDUCER = 'x=$(cat); case $x in *9) [ -e go ] || sleep 99;; esac; echo "$x" | tee -a reduced';

/** Runs whose whole directories are stored. Each had ended, or was killed once it had done all that it could. */
export const SNAPSHOTS = {
  // Only the trial's note says that each work prints a title.
  '0.2.0-trial': {
    files: { ...FILES, 'title.sh': `echo title; ${copier()}` },
    args: [...BY_LINE, 'a', '-o', 'out', '--', 'sh', 'title.sh'],
  },
  '0.2.0-divided': {
    files: FILES,
    args: [...BY_LINE, 'a', '-o', 'out', '-c', 'sh copy.sh | sort -r | awk "{ print NR, \\$0 }"'],
  },
  '0.2.0-packed': {
    files: FILES,
    args: [...BY_LINE, 'a', '-o', 'out.gz', '--', 'sh', 'copy.sh'],
  },
  '0.2.0-mates': {
    files: { reads: READS, 'copy.sh': copier('@r2') },
    args: [...BY_LINE, 'reads', '-o', 'out', '--split', '--', 'sh', 'copy.sh'],
  },
  '0.2.0-mapping': {
    files: FILES,
    args: ['mapreduce', ...BY_LINE, 'a', '-o', 'out', '--map', 'sh copy.sh', '--combine', 'uniq'],
  },
  '0.2.0-reducing': {
    files: { a: seq(9) },
    args: ['mapreduce', '-j3', 'a', '-o', 'out', '--reducers', '3', '--map', 'cat', '--reduce', REDUCER],
  },
  '0.2.0-directory': {
    files: { ...FILES, a: seq(2), b: seq(4, 3), c: seq(3, 7) },
    args: [...BY_LINE, 'a', 'b', 'c', '--output-dir', 'out', '--split', '--', 'sh', 'copy.sh'],
  },
  '0.2.0-flow': {
    files: {
      ...FLOW.files,
      ...FILES,
      flow: FLOW.files.flow + split('copy', 'a', ['sh', 'copy.sh'], { output: 'out', rangeSize: 1 }),
    },
    args: ['flow', 'flow', '-j3'],
  },
  '0.2.0-watch': {
    files: { ...WATCH.files, 'in/slow': '5\n', 'tool.sh': `{ ${copier()}} | tr a-z A-Z\n` },
    args: WATCH.args,
  },
  // That release left plain text under an archive's name.
  '0.1.0-unpacked-flow': {
    files: { flow: exec('packed', 'echo a', { output: 'a.gz' }) + exec('plain', 'echo b', { output: 'b' }) },
    args: ['flow', 'flow'],
  },
  '0.1.0-unpacked-watch': {
    files: { 'in/a.gz': gzipSync(seq(20)), 'in/b': seq(9) },
    args: ['watch', 'in', '--output-dir', 'out', '--', 'grep', '7'],
  },
};

/** Puts one of `SNAPSHOTS` in the box, each file with its modification time, and the journals as if written there. */
export function restoreSnapshot(box, name) {
  const files = JSON.parse(readFileSync(join(RELEASED, `${name}.json`), 'utf8'));
  const inodes = new Map();
  const relocate = (json) =>
    json
      .replaceAll(FIXTURE_DIRECTORY, box.dir)
      .replace(/(?<="output":")\d+(?= \d)/, (ino) => inodes.get(ino));
  // The files are in the order in which they were made, but a journal needs the others' inodes.
  const isJournal = ({ path }) => path.endsWith('.gangsaw-journal');
  for (const file of files.toSorted((one, other) => isJournal(one) - isJournal(other))) {
    const content = file.lines?.join('\n') ?? gunzipSync(Buffer.from(file.gzip, 'base64'));
    const path = box.write(file.path, isJournal(file) ? editJournal(content, relocate) : content);
    if (!isJournal(file)) spawnSync('touch', ['-d', `@${file.mtimeNs.replace(/\d{9}$/, '.$&')}`, path]);
    inodes.set(file.ino, String(statSync(path, { bigint: true }).ino));
  }
}
