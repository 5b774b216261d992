// Scripts as people write them: each gives the serial run's bytes, and is split if it can be.
import { readdirSync } from 'node:fs';
import { extname, join } from 'node:path';
import tap from 'tap';
import { PYTHON, ROOT, awaitVerdicts, test } from '../support/sandbox.js';
import { assertOneWork, assertSplit, runLikeSerial } from './assertions.js';
import { INPUTS } from './inputs.js';

awaitVerdicts();

const NODE = process.execPath;
const INTERPRETERS = { '.py': PYTHON, '.pl': 'perl', '.cjs': NODE, '.mjs': NODE, '.sh': 'bash' };
const READERS = {
  'access.log':
    'log-to-json log-to-csv server-errors mask-addresses read-loop through-a-file count-statuses sessions ' +
    'running-total changes top-paths',
  'people.csv':
    'add-column pandas-filter pandas-chunks mean-age one-array pandas-group pandas-index pandas-scale',
  'events.jsonl': 'look-up hash-users events-to-csv first-visits top-spenders insert-batches user-ids',
  'book.txt': 'tokenize-words slugs clean-text number-lines closing-line with-labels longest word-counts',
  'genes.txt': 'rows-to-json skip-title pick-columns html-table',
  'contigs.fa': 'gc-content',
  'reads.fq': 'reverse-complement',
};

tap.jobs = 2;

for (const [folder, assertWorks] of [
  ['by-record', assertSplit],
  ['whole-input', assertOneWork],
]) {
  const directory = join(ROOT, 'test/trial/scripts', folder);
  for (const script of readdirSync(directory)) {
    const [name] = script.split('.');
    const input = Object.keys(READERS).find((file) => READERS[file].split(' ').includes(name));
    test(`${folder}/${script}`, INPUTS, async (t, box) => {
      const command = ['--', INTERPRETERS[extname(script)], join(directory, script)];
      assertWorks(t, await runLikeSerial(t, box, input, command));
    });
  }
}
