// Small state machines, drawn at random, must give the serial run's output however their input is cut.
import { Random } from '../support/random.js';
import { awaitVerdicts, test } from '../support/sandbox.js';

awaitVerdicts();

const SEEDS = 24;
const RECORDS = 4000;

/**
 * A record is a number, and its symbol is hidden in that: most are 0, and a few are 1 or 2. On each symbol, a
 * machine goes to a state and prints the record never, once or twice, with a mark. Its states differ in what
 * they print for a common record, so a state that is carried across a cut can always be seen there.
 */
function machineOf(random) {
  const states = random.pick([1, 1, 2, 2, 3, 4]);
  const rowOf = (state) => [
    [state, state === 0 ? 1 : random.int(0, 2), `s${state}`],
    ...[1, 2].map((symbol) => [random.int(0, states - 1), random.int(0, 2), `${symbol}in${state}`]),
  ];
  return Array.from({ length: states }, (_, state) => rowOf(state));
}

function inputOf(random) {
  const oddShare = random.pick([0.0005, 0.002, 0.02]);
  const symbolOf = () => (random.chance(oddShare) ? random.int(1, 2) : 0);
  return Array.from({ length: RECORDS }, (_, index) => 100_002 + 3 * index + symbolOf());
}

function outputOf(machine, records) {
  let state = 0;
  const printedFor = (record) => {
    const [next, times, mark] = machine[state][record % 3];
    state = next;
    return `${mark} ${record}\n`.repeat(times);
  };
  return records.map(printedFor).join('');
}

const scriptOf = (machine) => `$machine = ${JSON.stringify(machine)}; $state = 0;
while (<>) { ($state, $times, $mark) = @{$machine->[$state][$_ % 3]}; print "$mark $_" x $times }`;

test(`${SEEDS} machines give the serial run's output`, {}, async (t, box) => {
  const counts = { split: 0, fellBack: 0 };
  for (let seed = 1; seed <= SEEDS; seed++) {
    const random = new Random(seed);
    const [machine, records] = [machineOf(random), inputOf(random)];
    box.write('f', `${records.join('\n')}\n`);
    box.write('job.pl', scriptOf(machine));
    const flags = [`-j${random.int(1, 4)}`, '--range-size', `${random.pick([1, 4, 15])}K`];
    const toFile = random.chance(0.5);
    const run = await box.run(['f', ...flags, ...(toFile ? ['-o', 'out'] : []), '--', 'perl', 'job.pl']);
    t.equal(run.status, 0, `seed ${seed} succeeds: ${run.stderr}`);
    t.ok((toFile ? box.read('out') : run.stdout) === outputOf(machine, records), 'with the right output');
    const { works } = run.all('job-ended')[0];
    if (machine.length === 1) t.ok(works > 1, 'and with no state, it is split');
    counts.split += works > 1;
    counts.fellBack += run.all('fell-back').length;
  }
  t.ok(counts.split >= 5 && counts.fellBack >= 3, JSON.stringify(counts));
});
