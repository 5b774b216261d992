import { truncateSync } from 'node:fs';
import { digestOf } from '../../dist/lib/src/input/changes/file-digest.js';
import { commandFilesOf } from '../../dist/lib/src/manager/command/command-files.js';
import { test } from '../support/sandbox.js';

const FILES = {
  'job.py': 'import os, helper as h\nfrom pkg import (\n  part,\n)\n',
  'helper.py': '',
  'pkg/__init__.py': '',
  'pkg/__main__.py': 'from . import part\n',
  'pkg/part.py': '',
  'job.sh': '#!/bin/sh\nawk -f "$(dirname "$0")/x.awk" | tee -a log\n',
  'lib/m.mjs': "import { a } from './a.mjs';\n",
  'lib/a.mjs': '',
  'x.awk': '',
  patterns: '',
  plain: '',
  appends: '#!/bin/sh\ntee -a "$1"\n',
  launches: '#!/bin/sh\nexec python3 "$@"\n',
  log: '',
  db: '',
};

test('the files that a command is made of', FILES, async (t, box) => {
  process.chdir(box.dir);
  for (const [runnable, expected] of [
    [{ command: ['grep', 'log'] }, []],
    [{ command: ['grep', '-vFf', 'patterns'] }, ['patterns']],
    [{ command: ['sed', '--file=patterns'] }, ['patterns']],
    [{ command: ['env', 'A=1', 'perl', '-w', 'plain', 'db'] }, ['plain']],
    [{ command: ['python3', 'job.py', 'db'] }, ['job.py', 'helper.py', 'pkg/__init__.py', 'pkg/part.py']],
    [{ command: ['python3', '-m', 'pkg'] }, ['pkg/__init__.py', 'pkg/__main__.py', 'pkg/part.py']],
    [{ command: ['uv', 'run', 'helper.py', '-o', 'job.sh'] }, ['helper.py']],
    [{ command: ['./job.sh'] }, ['job.sh', box.path('x.awk')]],
    [{ command: ['sqlite3', 'db'] }, []],
    [{ command: ['sh', '-c', 'cd pkg && python3 part.py'] }, ['pkg/part.py']],
    [{ script: 'if true; then x=$(awk -f x.awk); fi >>log' }, ['x.awk']],
    [{ script: 'grep -vf patterns | tee -a patterns' }, []],
    [{ script: 'S=patterns; grep -vf patterns | tee -a $S' }, []],
    [{ script: 'S=x.awk; awk -f $S' }, ['x.awk']],
    [{ command: ['./appends', 'helper.py'] }, ['appends']],
    [{ command: ['./launches', 'helper.py'] }, ['launches', 'helper.py']],
    [{ script: 'echo cat >plain; sh plain' }, []],
    [{ command: ['cat'], merge: 'awk -f x.awk' }, ['x.awk']],
    [{ module: 'lib/m.mjs' }, ['the module', 'a.mjs']],
  ]) {
    const names = (await commandFilesOf(runnable)).map(({ name }) => name);
    t.same(names, expected, JSON.stringify(runnable));
  }
});

test('a huge file is not read whole', { patterns: '' }, async (t, box) => {
  truncateSync(box.path('patterns'), 2 ** 40);
  t.match(digestOf(box.path('patterns')), /^1099511627776 bytes/);
});
