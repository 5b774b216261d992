import t from 'tap';
import { analyseCommand } from '../../dist/lib/src/commands/analyse.js';
import { describeReason } from '../../dist/lib/src/commands/wording/reasons.js';
import { planSplit } from '../../dist/lib/src/commands/split-plan.js';

const LINES = {
  content: 'text',
  terminator: '\n',
  hasHeader: false,
  isCompressed: false,
  sample: Buffer.from('1\n'),
};
const CSV = { content: 'table', hasHeader: true };
const NULS = { terminator: '\0' };

async function planOf(script, input = {}, flags = {}) {
  const analysis = await analyseCommand(['bash', '-c', script]);
  const trial = analysis.fileVeto && 'skipped';
  return planSplit({ command: { kind: 'filter', analysis }, ...flags }, { ...LINES, ...input }, trial);
}

async function noticeOf(script, input, flags) {
  const { oneWork } = await planOf(script, input, flags);
  return oneWork && describeReason(oneWork);
}

t.test("the user's word comes before the table's", async (t) => {
  const plan = await planOf('head -1', {}, { merge: 'sort -n' });
  t.equal(plan.decidedBy, 'user', 'who decided');
  t.equal(plan.oneWork, undefined, '--merge lifts a veto');
  t.strictSame(plan.merge, { kind: 'script', script: 'sort -n' }, 'the merge');
  t.equal(await noticeOf('grep x', NULS, { merge: 'concat' }), undefined, '--merge accepts any records');
  t.equal(planSplit({ command: { kind: 'module' } }).header, 'context', "a module's header rule");
  t.equal(planSplit({ command: { kind: 'persistent' } }).header, 'stripped', "a persistent worker's");
});

t.test('an input that cannot be cut is one work, whoever decided', async (t) => {
  const input = { indivisible: 'it is UTF-16' };
  t.equal(await noticeOf('cat', input), 'it is UTF-16', 'by the table');
  t.equal(await noticeOf('cat', input, { merge: 'concat' }), 'it is UTF-16', 'under --merge');
});

t.test('a caller can ask for one work', async (t) => {
  t.equal(await noticeOf('cat', {}, { oneWorkFor: 'the check' }), 'the check needs the whole input');
});

t.test('the header goes to every work unless all stages take it as data', async (t) => {
  t.equal((await planOf('cut -f1 | sort', CSV)).header, 'first', 'line tools');
  t.equal((await planOf('cut -f1 | ./job', CSV)).header, 'stripped', 'an unknown stage');
  t.equal((await planOf('cut -f1', CSV, { outputHeader: 1 })).header, 'stripped', 'with --output-header');
  t.equal((await planOf('mlr --csv cat', CSV)).outputHeader, 1, "Miller's CSV has a header");
  t.equal((await planOf('mlr --c2l cat', CSV)).outputHeader, 0, "Miller's JSON Lines has none");
});

const VETO_SUBJECTS = {
  uniq: 'uniq',
  'jq inputs': 'jq with inputs',
  'grep -c x | cat': 'grep -c inside a script',
  'sh -c sort | cat': 'a sum or a sort in an inner shell',
  'jq -j . | cut -f1': 'jq joining lines for cut',
  'grep -z x | cut -f1': 'grep piped to cut',
  'mlr --csv cat | cut -f1': 'mlr in a pipeline',
  'grep x && echo found': 'a test of whether grep found anything',
  './job >out': 'output to out',
};

t.test('a veto names what needs the whole input', async (t) => {
  for (const [script, subject] of Object.entries(VETO_SUBJECTS))
    t.equal(await noticeOf(script), `${subject} needs the whole input`, script);
});

t.test('a veto claims no more than the table knows', async (t) => {
  for (const [script, expected] of [
    ['mlr --csv sort -f a', 'mlr sort is not known to be safe to split'],
    ['seqkit seq -z', 'seqkit seq -z is not known to be safe to split'],
    ['grep -A1 x', 'grep -A is not known to be safe to split'],
    ["mlr --csv put '$n = NR'", 'mlr put with that expression is not known to be safe to split'],
    ["awk '{print n++}'", 'awk may carry the variable n from one line to the next'],
    ['seqkit seq -p', 'seqkit seq -p guesses the alphabet from its first record, unless -t names it'],
  ])
    t.equal(await noticeOf(script), expected, script);
});

t.test('a command that is given its input by name is told to leave that out', async (t) => {
  for (const script of ['wc -l f', "awk '{n++} END {print n}' f"])
    t.match(
      await noticeOf(script),
      /is given a file to read; if that is the input, leave its name out/,
      script,
    );
});

t.test('an input can rule out a split that the table allows', async (t) => {
  const prettyJson = { sample: Buffer.from('{\n"a": 1\n}\n') };
  for (const [script, input, expected] of [
    ['./job | sort', CSV, /^a header in every work would be sorted/],
    ['grep x | ./job', CSV, /^grep could drop the header/],
    ['mlr --csv cat', {}, /^the command reads a table/],
    ['seqkit seq', {}, /^the command reads sequences/],
    ['sort -z', {}, /^the command reads records that end in NUL/],
    ['jq .', NULS, /^the command reads lines/],
    ['jq .', prettyJson, /^the input is not one JSON value a line/],
  ])
    t.match(await noticeOf(script, input), expected, `${script}: ${expected}`);
  t.equal(await noticeOf('./job | sort'), undefined, 'with no header there is none to sort');
  t.equal(await noticeOf('sort -z', NULS), undefined, 'records that end in NUL suit sort -z');
  t.equal(await noticeOf('jq .', { sample: Buffer.from('{}\n{"a\n{}\n') }), undefined, 'one torn JSON line');
});

t.test('--format bytes is suggested only to a command that wants the compressed bytes', async (t) => {
  const compressed = { isCompressed: true };
  for (const script of ['sha256sum', 'tar t', 'gzip -d'])
    t.match(await noticeOf(script, compressed), /--format bytes/, script);
  for (const script of ['uniq', 'tac'])
    t.match(await noticeOf(script, compressed), /needs the whole input$/, script);
  t.match(await noticeOf('sha256sum'), /needs the whole input$/, 'an input that is not compressed');
});
