import { readFileSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import t from 'tap';
import { ROOT } from './support/sandbox.js';

const PURE = ['model', 'records', 'commands', 'protocol', 'containers', 'plan', 'trial'];
const ORDER = [
  ...PURE,
  'posix',
  'input',
  'output',
  'cache',
  'workers',
  'cluster',
  'manager',
  'check',
  'mapreduce',
  'flow',
  'ocr',
  'watch',
  'upgrade',
  'report',
  'index.ts',
  'cli',
];
const SOLE_IMPORTERS = { koffi: 'posix', bullmq: 'cluster', ioredis: 'cluster' };

/** Features reach the engine through `JobHost` and `Manager` alone. */
const ENGINE_INSIDES = /^src\/manager\/engine\/(engine|context|.*-driver)\.ts$/;

const COLUMNS_MAX = 110;

/** The text of each source file, by its path from the root. */
const sources = new Map(
  ['src', 'worker-bin']
    .flatMap((folder) =>
      readdirSync(join(ROOT, folder), { recursive: true }).map((file) => join(folder, file)),
    )
    .filter((file) => /\.(ts|[cm]?js|py|sh)$/.test(file))
    .map((file) => [file, readFileSync(join(ROOT, file), 'utf8')]),
);

/** What a file imports, types and lazy imports included. `path` is set where that is a file of ours. */
function importsOf(file) {
  if (!file.endsWith('.ts')) return [];
  const matches = sources.get(file).matchAll(/(?:from |import\(\s*|^import )'([^']+)'/gm);
  return [...matches].map(([text, name]) => {
    const path = name.startsWith('.') ? join(dirname(file), name).replace(/\.js$/, '.ts') : undefined;
    return { name, path, isLazy: text.startsWith('import(') };
  });
}

/** Gives one cycle for each import that leads back to a file on the way to it. */
function findCycles(files, importedBy) {
  const cycles = [];
  const visited = new Set();
  const visit = (file, way) => {
    if (way.includes(file)) cycles.push([...way.slice(way.indexOf(file)), file].join(' -> '));
    if (visited.has(file)) return;
    visited.add(file);
    for (const next of new Set(importedBy(file))) visit(next, [...way, file]);
  };
  for (const file of files) visit(file, []);
  return cycles;
}

function ownImportsOf(file) {
  return importsOf(file)
    .map(({ path }) => path)
    .filter((path) => sources.has(path));
}

function longLinesOf(file) {
  const lines = sources.get(file).split('\n');
  return lines.flatMap((line, index) => (line.length > COLUMNS_MAX ? [`${file}:${index + 1}`] : []));
}

const files = [...sources.keys()];
const imports = files
  .filter((file) => file.startsWith('src/'))
  .flatMap((file) =>
    importsOf(file).map(({ name, path, isLazy }) => ({
      file,
      isLazy,
      folder: file.split('/')[1],
      name,
      path,
      target: path?.replace(/^src\//, '').split('/')[0],
    })),
  );
const offenders = (isWrong) => imports.filter(isWrong).map(({ file, name }) => `${file} imports ${name}`);

t.ok(imports.length > 100, 'the imports were found');
t.same(
  offenders(({ folder, target = folder, isLazy }) => {
    // Whatever opens a journal loads the upgrade, if it meets an old one.
    if (target === 'upgrade' && isLazy) return false;
    return !ORDER.includes(target) || ORDER.indexOf(target) > ORDER.indexOf(folder);
  }),
  [],
  'a folder imports only from those before it',
);
t.same(
  offenders(
    ({ folder, name }) => PURE.includes(folder) && /^node:(?!(os|util|path|zlib|crypto|buffer)$)/.test(name),
  ),
  [],
  'the first folders do no I/O',
);
t.same(
  offenders(({ folder, name }) => name in SOLE_IMPORTERS && SOLE_IMPORTERS[name] !== folder),
  [],
  'libc and Redis each have one door',
);
t.same(
  offenders(({ folder, path = '' }) => folder !== 'manager' && ENGINE_INSIDES.test(path)),
  [],
  'only manager/ imports the engine, its context or a driver',
);
const clusterPartOf = (path = '') => /^src\/cluster\/(\w+)\//.exec(path)?.[1];
t.same(
  offenders(
    ({ file, path }) =>
      clusterPartOf(file) && ![undefined, 'wire', clusterPartOf(file)].includes(clusterPartOf(path)),
  ),
  [],
  "a cluster's client and agent share only the wire",
);
t.same(
  findCycles(['a'], (file) => ({ a: ['b', 'c'], b: ['c'], c: ['d'], d: ['b'] })[file]),
  ['b -> c -> d -> b'],
  'a cycle through several files is found',
);
t.same(findCycles(files, ownImportsOf), [], 'no files import each other, directly or through others');
t.same(
  files.filter((file) => !file.startsWith('src/upgrade/') && /\b0\.[12]\.0\b/.test(sources.get(file))),
  [],
  'only the upgrade knows an old release',
);
t.same(files.flatMap(longLinesOf), [], `no line is longer than ${COLUMNS_MAX} columns`);
