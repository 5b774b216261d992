import t from 'tap';
import {
  MAPPER_TERMS,
  SCRIPT_PARTITION,
  outdatedMapper,
  withoutOutdatedReducers,
} from '../../dist/lib/src/protocol/journal-migration.js';

const reducer = (version) => [
  { kind: 'job', job: 1, input: '<partition 1 of 1>', version, recipe: { '--reduce': 'cat' } },
  { kind: 'held', job: 1, start: 0, end: 1 },
  { kind: 'written', released: [{ job: 1, ranges: [] }] },
];

t.test("the entries of 0.1.0's script reducers are dropped", async (t) => {
  const others = [
    { kind: 'job', job: 0, input: '/a', recipe: { '--map': 'cat' } },
    { kind: 'note', name: 'splitters', value: [] },
  ];
  const current = reducer(`${SCRIPT_PARTITION}[]`);
  t.strictSame(withoutOutdatedReducers([...others, ...reducer('[]')]), others, 'other entries stay');
  t.strictSame(withoutOutdatedReducers([...reducer('[]'), ...current]), current, 'a later reducer stays');
});

t.test('a mapper is outdated only where it now runs differently', async (t) => {
  const old = { input: '/a', recipe: { '--map': 'cat' } };
  const current = { input: '/a', recipe: { '--map': 'cat', ...MAPPER_TERMS } };
  t.strictSame(outdatedMapper(old, current), current, 'the old identity is brought up to date');
  t.equal(outdatedMapper(old, old), undefined, 'a mapper that runs as it did');
  t.equal(outdatedMapper(current, current), undefined, 'a mapper of this release');
});
