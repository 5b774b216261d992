import { existsSync, readFileSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { assertExamples, examplesOf, furnishForExamples } from './support/examples.js';
import { ROOT, test } from './support/sandbox.js';

const PAGES = [
  'README.md',
  'CHANGELOG.md',
  'CONTRIBUTING.md',
  ...readdirSync(join(ROOT, 'docs'))
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`),
];
const textOf = (page) => readFileSync(join(ROOT, page), 'utf8');

function leadsSomewhere(path, anchor) {
  if (!existsSync(join(ROOT, path))) return false;
  const anchorOf = ([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-');
  return anchor === undefined || [...textOf(path).matchAll(/^#+ (.*)/gm)].map(anchorOf).includes(anchor);
}

for (const page of PAGES.filter((name) => examplesOf(name).length > 0)) {
  test(`the examples in ${page} print what it says`, {}, async (t, box) => {
    furnishForExamples(box);
    await assertExamples(t, box, page);
  });
}

test('every link leads somewhere, and every flag is in the manual', {}, async (t, box) => {
  const broken = PAGES.flatMap((page) =>
    [...textOf(page).matchAll(/\]\(([^)#:]*)(?:#([^)]*))?\)/g)]
      .filter(([, target, anchor]) => !leadsSomewhere(target ? join(dirname(page), target) : page, anchor))
      .map(([link]) => `${page}: ${link}`),
  );
  t.same(broken, [], 'the links that lead nowhere');
  const { stdout } = await box.sh(
    'for command in "" check watch ps resize mapreduce flow agent cluster ocr report; do gangsaw $command --help; done',
  );
  const manual = PAGES.filter((page) => page !== 'CHANGELOG.md')
    .map(textOf)
    .join('');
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
