import t from 'tap';
import { differencesBetween, reasonNotToResume } from '../../dist/lib/src/input/changes/identity-changes.js';

const BEFORE = {
  inputs: [{ name: 'a', version: '1' }],
  recipe: { 'the command': 'sh job', '--header': '1' },
  files: { job: 'x' },
};

for (const [what, change, differences, reason] of [
  ['nothing', {}, []],
  ["an input's version", { inputs: [{ name: 'a', version: '2' }] }, ['input a'], /input a has changed/],
  ['the input', { inputs: [{ name: 'b', version: '1' }] }, ['input b'], /it was a, and is now b/],
  ['an option', { recipe: { 'the command': 'sh job' } }, ['recipe --header'], /was 1, and is now not given/],
  ['a script', { files: { job: 'y' } }, ['editedFile job'], /job has been edited.*--allow-changed/],
  ['a new file', { files: { job: 'x', tool: 'y' } }, ['newFile tool']],
]) {
  t.test(`a change of ${what}`, async (t) => {
    const now = { ...BEFORE, ...change };
    const found = differencesBetween(BEFORE, now).map(({ kind, name }) => `${kind} ${name}`);
    t.same(found, differences, 'the differences');
    if (reason) t.match(reasonNotToResume(BEFORE, now, false), reason, 'the reason not to resume');
    else t.equal(reasonNotToResume(BEFORE, now, false), undefined, 'it can be resumed');
  });
}

t.test('an input with no version is never the same', async (t) => {
  const piped = { ...BEFORE, inputs: [{ name: '<stdin>' }] };
  t.match(differencesBetween(piped, piped), [{ kind: 'input' }]);
});

t.test('a term that is not known fits any value, or none', async (t) => {
  const unknown = { ...BEFORE, recipe: { ...BEFORE.recipe, '--header': null, '--ok-exit': null } };
  t.same(differencesBetween(unknown, BEFORE), []);
});
