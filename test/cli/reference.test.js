import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { SUBCOMMANDS } from '../../dist/lib/src/cli/subcommands.js';
import { ROOT, lines, test, testWorker } from '../support/sandbox.js';

test('the manual page has every flag of every --help, and renders cleanly', {}, async (t, box) => {
  const page = await box.sh('gangsaw man | MANWIDTH=200 man --warnings -l -');
  t.equal(page.stderr, '', 'roff has no warning');
  const help = await box.sh(
    `for name in '' ${Object.keys(SUBCOMMANDS).join(' ')}; do gangsaw $name --help; done`,
  );
  const flags = [...help.stdout.matchAll(/^ {2}(?:-\w, )?(--[\w-]+)/gm)].map(([, long]) => long);
  t.ok(flags.length > 100, 'the helps were read');
  const missing = flags.filter((flag) => !page.stdout.includes(flag));
  t.same(missing, [], 'no flag is missing');
  const { man } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
  t.equal(readFileSync(join(ROOT, man), 'utf8'), (await box.sh('gangsaw man')).stdout, 'the package has it');
});

/** What is typed, and the one word that it completes to. */
const CASES = [
  ['gangsaw mapr', 'mapreduce'],
  ['gangsaw f --unord', '--unordered'],
  ['gangsaw mapreduce --reducer', '--reducers'],
  ['gangsaw --schedule ro', 'round-robin'],
  ['gangsaw cluster term', 'terminate'],
  ['gangsaw -o some', 'some-file'],
];

test('fish completes commands, flags, values and files', { 'some-file': '' }, async (t, box) => {
  const env = { HOME: box.dir };
  for (const [typed, word] of CASES) {
    const run = await box.sh(`fish -N -c "gangsaw completions fish | source; complete -C '${typed}'"`, {
      env,
    });
    const offered = lines(run.stdout).map((line) => line.split('\t')[0]);
    t.same(offered, [word], typed);
  }
});

const SHELLS = {
  bash: { argv: ['bash', '--norc'], load: 'source <(gangsaw completions bash)' },
  zsh: { argv: ['zsh', '-f'], load: 'autoload compinit; compinit -uD; source <(gangsaw completions zsh)' },
};

for (const [shell, { argv, load }] of Object.entries(SHELLS)) {
  test(`${shell} completes commands, flags, values and files`, { 'some-file': '' }, async (t, box) => {
    // Each line that is run is written down, and then the next is typed.
    const setUp = `${load}; gangsaw() { echo "gangsaw $*" >>typed; echo GO$((1 + 1)); }; echo GO$((1 + 1))\n`;
    const steps = [['start>', setUp], ...CASES.map(([typed]) => ['GO2', `${typed}\t\n`]), ['GO2', 'exit\n']];
    const env = { HOME: box.dir, PS1: 'start>' };
    await box
      .spawn('python3', [testWorker('terminal.py'), '200', JSON.stringify(steps), ...argv], { env })
      .finish();
    const completed = CASES.map(([typed, word]) => typed.replace(/\S+$/, word));
    t.same(lines(box.read('typed')), completed, 'the lines that were run');
  });
}
