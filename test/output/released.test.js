import { join } from 'node:path';
import { PARTIAL_RUNS, PIPELINE_RUN, RELEASED, restorePartialRun } from '../support/released.js';
import { lines, seq, test } from '../support/sandbox.js';

for (const [name, { args, output }] of Object.entries(PARTIAL_RUNS)) {
  test(`a partial run of release 0.1.0 resumes: ${name}`, { go: '' }, async (t, box) => {
    restorePartialRun(box, name);
    const run = await box.run(['-o', 'out', '--resume', ...args]);
    t.equal(run.status, name === 'rejects' ? 123 : 0, 'the status');
    t.equal(box.read('out'), output, 'the output');
    const redone = lines(box.read('seen')).filter((line) => name !== 'header' || line !== '1');
    t.same(redone, ['5'], 'only the unfinished line is run');
    if (name === 'rejects') t.equal(box.read('r'), '3\n', 'the bad record');
  });
}

test('a pipeline that release 0.1.0 ran as one work resumes', { go: '' }, async (t, box) => {
  restorePartialRun(box, 'pipeline', PIPELINE_RUN.files);
  const run = await box.run(['-o', 'out', '--resume', ...PIPELINE_RUN.args]);
  t.equal(run.status, 0, 'the status');
  t.equal(box.read('out').replace(/ +/g, ' '), ' 2 1\n 1 2\n 2 3\n 1 4\n 2 5\n', 'the output');
  t.equal(box.read('seen'), '      2 3\n', 'only the failed input is run');
});

test('a partial run of release 0.1.0 still refuses what its journal rules out', {}, async (t, box) => {
  restorePartialRun(box, 'plain');
  const resume = (...flags) => box.run(['-o', 'out', '--resume', ...flags, ...PARTIAL_RUNS.plain.args]);
  t.match(await resume('--header', '1'), { status: 2, stderr: /--header differs/ }, 'another option');
  box.write('a', seq(9, 2));
  t.match(await resume(), { status: 2, stderr: /a has changed/ }, 'another input');
});

test('report reads an event log of release 0.1.0', { a: seq(9) }, async (t, box) => {
  const run = await box.run(['report', join(RELEASED, 'events.jsonl')], { events: false });
  t.equal(run.status, 0, 'the status');
  t.equal(run.stderr, '', 'no line is skipped');
  t.match(run.stdout, /Works done +3\n/, 'the works');
  t.match(run.stdout, /retries +1\n/, 'the retry');
});
