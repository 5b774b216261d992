import { readFileSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { crc32, gunzipSync } from 'node:zlib';
import { ROOT, seq } from './box.js';

/** Files that releases 0.1.0 and 0.2.0 wrote. `test/fixtures/write-released.js` says how. */
export const RELEASED = join(ROOT, 'test/fixtures/released');
/** Stands in those files for the directory that they were written in. */
export const FIXTURE_DIRECTORY = '/fixture';

/** Copies lines and notes each in `seen`. It fails on 3 if `bad` exists, and waits at 5 until `go` does. */
const COPIER = [
  '--',
  'sh',
  '-c',
  'while read x; do [ $x != 3 ] || [ ! -e bad ] || exit 1; [ $x != 5 ] || [ -e go ] || sleep 99; ' +
    'echo $x >>seen; echo $x; done',
];

/** Runs that were killed when every line but 5 was done. Each has `-o out`, and a line for a work. */
export const PARTIAL_RUNS = {
  plain: { files: { a: seq(9) }, args: ['a', ...COPIER], output: seq(9) },
  header: { files: { a: seq(9) }, args: ['a', '--header', '1', ...COPIER], output: seq(9) },
  // The journal's memo tells a resumed run that the title is already written.
  memo: {
    files: { a: seq(9) },
    args: [
      'a',
      '--header',
      '1',
      '--output-header',
      '1',
      ...COPIER.with(3, `read h; echo title; ${COPIER[3]}`),
    ],
    output: `title\n${seq(8, 2)}`,
  },
  rejects: {
    files: { a: seq(9), bad: '' },
    args: ['a', '--rejects', 'r', ...COPIER],
    output: seq(9).replace('3\n', ''),
  },
  inputs: {
    files: { a: seq(3), b: seq(3, 4), c: seq(3, 7) },
    args: ['a', 'b', 'c', ...COPIER],
    output: seq(9),
  },
  merge: {
    files: { a: seq(9) },
    args: ['a', '--merge', 'tac', ...COPIER],
    output: '9\n8\n7\n6\n5\n4\n3\n2\n1\n',
  },
  // That release kept neither of these options in its journal.
  options: {
    files: { a: seq(9) },
    args: ['a', '--ok-exit', '7', '--output-header', '0', ...COPIER],
    output: seq(9),
  },
};

/** A journal of any kind with `edit` applied to each entry's JSON, and the CRCs made right again. */
export function editJournal(text, edit) {
  return text.replace(/^[\da-f]{8} (.*)$/gm, (_, json) => {
    const edited = edit(json);
    return `${crc32(edited).toString(16).padStart(8, '0')} ${edited}`;
  });
}

/**
 * A stored journal, as if it had been written in the box, where its inputs must already be. `inputOf` gives the
 * path of the input whose modification time an entry holds.
 */
export function relocateJournal(box, text, inputOf = (entry) => entry.input) {
  return editJournal(text, (json) => {
    const moved = json.replaceAll(FIXTURE_DIRECTORY, box.dir);
    const mtimeNs = () => statSync(inputOf(JSON.parse(moved)), { bigint: true }).mtimeNs;
    return moved.replace(/modified \d+/g, () => `modified ${mtimeNs()}`);
  });
}

/** Puts one of `PARTIAL_RUNS` in the box: its inputs, and the files beside its output. */
export function restorePartialRun(box, name, files = PARTIAL_RUNS[name].files) {
  for (const [file, content] of Object.entries(files)) box.write(file, content);
  for (const file of readdirSync(join(RELEASED, name))) {
    const stored = readFileSync(join(RELEASED, name, file));
    if (file.endsWith('.gz')) box.write(file.slice(0, -3), gunzipSync(stored));
    else box.write(file, file.endsWith('-journal') ? relocateJournal(box, stored.toString()) : stored);
  }
}

/** A pipeline that ran as one work for each input. It failed on `b`, after `a` was written and `c` was held. */
export const PIPELINE_RUN = {
  files: { a: '1\n2\n1\n', b: '3\n3\n', c: '5\n4\n5\n' },
  args: ['a', 'b', 'c', '-c', "sort | uniq -c | sh -c 'tee -a seen; [ $GANGSAW_FILE != b ] || [ -e go ]'"],
};
