// What build.js assumes of the packages in the command's bundle.
import { GANGSAW, test } from './support/sandbox.js';

const LIST_MODULES = `process.on('exit', () => {
  require('node:fs').writeFileSync('loaded', process.moduleLoadList.join('\\n'));
});`;

test('a plain run never loads node:child_process', { f: 'x\n', 'list.cjs': LIST_MODULES }, async (t, box) => {
  const run = await box.run(['f', '--', 'cat'], { env: { NODE_OPTIONS: '--require ./list.cjs' } });
  t.equal(run.stdout, 'x\n', 'the run works');
  t.match(box.read('loaded'), /^NativeModule fs$/m, "Node's loaded modules are listed");
  t.notMatch(box.read('loaded'), /^NativeModule child_process$/m, 'child_process is not among them');
});

const LIST_FILES = `process.on('exit', () => {
  require('node:fs').writeFileSync('loaded', Object.keys(require.cache).join('\\n'));
});`;

test(
  "a plain run finds koffi's addon without koffi's loader",
  { f: 'x\n', 'list.cjs': LIST_FILES },
  async (t, box) => {
    const run = await box.run(['f', '--', 'cat'], { env: { NODE_OPTIONS: '--require ./list.cjs' } });
    t.equal(run.stdout, 'x\n', 'the run works');
    t.match(box.read('loaded'), /\/gangsaw\.cjs$/m, 'the loaded files are listed');
    t.notMatch(box.read('loaded'), /\/node_modules\/koffi\//, "none of koffi's scripts is among them");
  },
);

const LIST_CACHES = `const fs = require('node:fs');
const { readFileSync } = fs;
fs.readFileSync = (path, ...rest) => {
  if (String(path).endsWith('.cache')) fs.appendFileSync('caches', path + '\\n');
  return readFileSync(path, ...rest);
};
if (process.env.AS_VERSION) Object.defineProperty(process, 'version', { value: process.env.AS_VERSION });`;

test(
  'only the build of Node that wrote a code cache reads it',
  { f: 'x\n', caches: '', 'spy.cjs': LIST_CACHES },
  async (t, box) => {
    const env = { NODE_OPTIONS: '--require ./spy.cjs' };
    const other = await box.run(['f', '--', 'cat'], { env: { ...env, AS_VERSION: 'v20.0.1' } });
    t.equal(other.stdout, 'x\n', 'another build runs');
    t.equal(box.read('caches'), '', 'it reads no cache');
    const rebuild = `cp '${process.execPath}' node; echo >>node; ./node ${GANGSAW} f -- cat`;
    t.equal((await box.sh(rebuild, { env })).stdout, 'x\n', 'another build of this version runs');
    t.equal(box.read('caches'), '', 'it reads none either');
    await box.run(['f', '--', 'cat'], { env });
    t.match(box.read('caches'), /\/cli\.[^/]*cache$/m, 'this build reads its own');
  },
);
