import t from 'tap';
import { decide } from '../../dist/lib/src/commands/decide.js';
import { awaitsTrial } from '../../dist/lib/src/commands/job-plan.js';
import { commandSpecOf } from '../../dist/lib/src/manager/command/command-spec.js';
import { waysOf } from '../../dist/lib/src/manager/planning/planned-command.js';

const CSV = { content: 'table', terminator: '\n', hasHeader: true, sample: Buffer.from('a\n1\n') };
const SPLITS = { kind: 'splits', repeatsHeader: true, extraHeaderRecords: 2, outputHeaderLines: 1 };
const NO_VERDICT = { kind: 'none', why: { kind: 'printsNothing' } };

/** Gives each plan that awaits a trial the next answer, and returns all the plans. */
async function plansOf(options, answers, evidence = {}) {
  const command = await waysOf(await commandSpecOf(options), options);
  const trials = new Map();
  const plans = [decide(command, CSV, { trials, ...evidence })];
  for (const answer of answers) {
    trials.set(plans.at(-1).division, answer);
    plans.push(decide(command, CSV, { trials, ...evidence }));
  }
  return plans;
}

t.test('a verdict gives a new plan, and leaves the first as it was', async (t) => {
  const [first, second] = await plansOf({ script: './job' }, [{ verdict: SPLITS }]);
  t.ok(awaitsTrial(first), 'an unknown command needs a trial');
  t.notOk(awaitsTrial(second), 'but only one');
  t.match(second.header, { isRepeated: true, extraRecords: 2, outputLines: 1 }, "the trial's header rule");
  t.equal(first.header.extraRecords, 0, "the table's");
});

t.test('a stage that fails its trial runs once, after the works', async (t) => {
  const plans = await plansOf({ script: 'cut -f1 | ./job' }, [{ verdict: { kind: 'shuffles' } }]);
  const places = plans.map(({ stages }) => stages.map(({ place }) => place).join());
  t.strictSame(places, ['in works,in works', 'in works,once']);
});

t.test('a job with no verdict is one work until workers are asked for', async (t) => {
  const planUnder = async (evidence) =>
    (await plansOf({ script: './job' }, [{ verdict: NO_VERDICT }], evidence)).at(-1);
  t.match(await planUnder({}), { isSplit: false, mayBeCutLater: 'whenResized' }, 'by default');
  t.ok((await planUnder({ asksForWorkers: true })).isSplit, 'under -j');
});

t.test('a plan is plain data', async (t) => {
  for (const script of ['cat', 'grep x | sort | uniq -c | ./job', './job | head -3']) {
    const [plan] = await plansOf({ script }, []);
    t.hasStrict(structuredClone(plan), JSON.parse(JSON.stringify(plan)), script);
  }
});
