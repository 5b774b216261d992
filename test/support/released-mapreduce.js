import { seq } from './box.js';

/** Copies lines and notes each in the file `stage`. If that is the stage in `stall`, it waits at line 5 for `go`. */
const copier = (stage, stall) =>
  `sh -c 'while read x; do [ "\${x%[!0-9]*}${stage}" != 5${stall} ] || [ -e go ] || sleep 99; echo "$x" >>${stage}; echo "$x"; done'`;

const moduleOf = (stall) => `import { appendFileSync, existsSync } from 'node:fs';
async function pass(stage, key) {
  if (key + stage === '5${stall}' && !existsSync('go')) await new Promise((wake) => setTimeout(wake, 99000));
  appendFileSync(stage, key + '\\n');
}
export const map = async (record) => (await pass('mapped', record), [[record, 1]]);
export const reduce = async (key) => (await pass('reduced', key), 'x');
`;

const scripts = (stall) => ['--map', copier('mapped', stall), '--reduce', copier('reduced', stall)];
const modular = (stall) => ({
  files: { a: seq(9), 'm.mjs': moduleOf(stall) },
  args: ['a', '--module', 'm.mjs'],
  output: seq(9).replaceAll('\n', '\tx\n'),
});

/** Map/reduce runs that were killed while line 5 was being mapped or reduced. `mappedAgain` is what a resume must map. */
export const PARTIAL_MAP_REDUCES = {
  'scripts-mapping': {
    files: { a: seq(9) },
    args: ['a', ...scripts('mapped')],
    output: seq(9),
    mappedAgain: 1,
  },
  'scripts-options': {
    files: { a: seq(9) },
    args: ['a', '--lines-per-record', '1', '--header', '0', ...scripts('mapped')],
    output: seq(9),
    mappedAgain: 1,
  },
  // Its first partition is written with a key's values unsorted.
  'scripts-reducing': {
    files: { a: `1\tb\n1\ta\n${seq(8, 2)}` },
    args: ['a', ...scripts('reduced')],
    output: `1\ta\n1\tb\n${seq(8, 2)}`,
    mappedAgain: 0,
  },
  // Its later works had no header, and so each lost a row.
  'scripts-header': {
    files: { 'a.csv': `id\n${seq(9)}` },
    args: ['a.csv', '--map', `read h; [ "$h" != 5 ] || sleep 99; ${copier('mapped', '')}`, '--reduce', 'cat'],
    output: seq(9),
    mappedAgain: 9,
  },
  'module-mapping': { ...modular('mapped'), mappedAgain: 1 },
  'module-reducing': { ...modular('reduced'), mappedAgain: 0 },
};

export const FLAGS = ['--range-size', '1', '-o', 'out'];
