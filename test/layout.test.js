import { readFileSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import t from 'tap';
import { ROOT } from './support/sandbox.js';

const PURE = ['model', 'records', 'commands', 'protocol', 'plan'];
const ORDER = [
  ...PURE,
  'posix',
  'input',
  'output',
  'workers',
  'cluster',
  'manager',
  'check',
  'mapreduce',
  'flow',
  'ocr',
  'watch',
  'report',
  'index.ts',
  'cli',
];
const SOLE_IMPORTERS = { koffi: 'posix', bullmq: 'cluster', ioredis: 'cluster' };

const imports = readdirSync(join(ROOT, 'src'), { recursive: true })
  .filter((file) => file.endsWith('.ts'))
  .flatMap((file) =>
    [...readFileSync(join(ROOT, 'src', file), 'utf8').matchAll(/(?:from |import\(|^import )'([^']+)'/gm)].map(
      ([, name]) => ({
        file,
        folder: file.split('/')[0],
        name,
        target: name.startsWith('.')
          ? join(dirname(file), name).split('/')[0].replace(/\.js$/, '.ts')
          : undefined,
      }),
    ),
  );
const offenders = (isWrong) => imports.filter(isWrong).map(({ file, name }) => `${file} imports ${name}`);

t.ok(imports.length > 100);
t.same(
  offenders(
    ({ folder, target = folder }) => !ORDER.includes(target) || ORDER.indexOf(target) > ORDER.indexOf(folder),
  ),
  [],
  'a folder imports only from those before it',
);
t.same(
  offenders(({ folder, name }) => PURE.includes(folder) && /^node:(?!(os|util|path|zlib)$)/.test(name)),
  [],
  'the first folders do no I/O',
);
t.same(
  offenders(({ folder, name }) => name in SOLE_IMPORTERS && SOLE_IMPORTERS[name] !== folder),
  [],
  'libc and Redis each have one door',
);
