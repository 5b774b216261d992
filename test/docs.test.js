import { cpSync, existsSync, mkdirSync, readFileSync, readdirSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { ROOT, test } from './support/sandbox.js';

const PAGES = [
  'README.md',
  'CONTRIBUTING.md',
  ...readdirSync(join(ROOT, 'docs'))
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`),
];
const textOf = (page) => readFileSync(join(ROOT, page), 'utf8');

/** In a console block, `$ ` starts a command and `>` continues it. The lines after it are its stdout. */
function examplesOf(page) {
  return [...textOf(page).matchAll(/^```console\n([^]*?)^```/gm)]
    .flatMap(([, block]) => block.split(/^\$ /m).slice(1))
    .map((example) => {
      const [, command, output] = /^(.*\n(?:>.*\n)*)([^]*)$/.exec(example);
      return { command: command.replace(/^> ?/gm, ''), output };
    });
}

for (const page of PAGES.filter((name) => examplesOf(name).length > 0)) {
  test(`the examples in ${page} print what it says`, {}, async (t, box) => {
    for (const name of ['fixtures', 'worker-bin'])
      cpSync(join(ROOT, name), box.path(name), { recursive: true });
    mkdirSync(box.path('node_modules'));
    symlinkSync(ROOT, box.path('node_modules/gangsaw'));
    for (const { command, output } of examplesOf(page)) {
      const { stdout, status } = await box.sh(command);
      t.equal(stdout, output, `${command.split('\n')[0]}: the output`);
      t.equal(status, 0, `${command.split('\n')[0]}: the exit status`);
    }
  });
}

test('every link leads somewhere, and every flag is in the manual', {}, async (t, box) => {
  const links = PAGES.flatMap((page) =>
    [...textOf(page).matchAll(/\]\(([^)#:]+)[)#]/g)].map(([, target]) => join(dirname(page), target)),
  );
  t.same(
    links.filter((path) => !existsSync(join(ROOT, path))),
    [],
    'the links that lead nowhere',
  );
  const { stdout } = await box.sh(
    'for command in "" check watch ps resize mapreduce flow agent cluster ocr report; do gangsaw $command --help; done',
  );
  const manual = PAGES.map(textOf).join('');
  const flags = [...stdout.matchAll(/^ {2}(?:(-\w), )?(--[\w-]+)/gm)];
  t.ok(flags.length > 100, 'the flags were found');
  t.same(
    flags
      .filter(([, short, long]) => !manual.includes(long) && !manual.includes(`\`${short}`))
      .map(([, , long]) => long),
    [],
    'the flags that the manual lacks',
  );
});
