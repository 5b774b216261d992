// Builds dist/: the library as modules with their types, and the command and each shipped worker as one file.
import { execFileSync } from 'node:child_process';
import { chmodSync, cpSync, readFileSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { Script } from 'node:vm';
import { build } from 'esbuild';
import loadWabt from 'wabt';

/**
 * Needed by plain runs, so they are in the bundle. The rest load from node_modules when a command needs them.
 */
const BUNDLED = ['commander', 'unbash', 'valibot'];
const { dependencies } = JSON.parse(readFileSync('package.json', 'utf8'));

const common = {
  bundle: true,
  platform: 'node',
  target: 'node20.19',
  // Node starts CommonJS several milliseconds sooner than a module.
  format: 'cjs',
  outExtension: { '.js': '.cjs' },
  external: Object.keys(dependencies).filter((name) => !BUNDLED.includes(name)),
  define: { 'import.meta.url': '__filename' },
  logLevel: 'warning',
};

/** What boot.ts runs. A script that V8 has cached cannot call import(), and it is read as ASCII. */
const cached = {
  ...common,
  outdir: 'dist',
  supported: { 'dynamic-import': false },
  minify: true,
  metafile: true,
  banner: { js: '(function (require, module, __filename, __dirname) {' },
  footer: { js: '})' },
};

/**
 * commander requires node:child_process for a feature that we do not use, and loading it costs a short run 8%
 * of its CPU time. So a package's `require` of it gives a proxy, which loads the real module at the first
 * use.
 */
const lazyChildProcess = {
  name: 'lazy-child-process',
  setup(plugin) {
    plugin.onResolve({ filter: /^node:child_process$/ }, ({ path, importer, kind }) =>
      kind === 'require-call' && importer.includes('/node_modules/')
        ? { path, namespace: 'lazy' }
        : undefined,
    );
    plugin.onLoad({ filter: /./, namespace: 'lazy' }, ({ path }) => ({
      contents: `const load = () => process.getBuiltinModule('${path}');
        module.exports = new Proxy({}, { get: (_, name) => load()[name] });`,
    }));
  },
};

/** Makes `koffi` mean src/posix/koffi-addon.ts, for every file but that one. */
const koffiAddon = {
  name: 'koffi-addon',
  setup(plugin) {
    const path = resolve('src/posix/koffi-addon.ts');
    plugin.onResolve({ filter: /^koffi$/ }, ({ importer }) => (importer === path ? undefined : { path }));
  },
};

/** The licence of each package that esbuild put into a bundle. */
function licencesIn(metafile) {
  const licences = [];
  for (const [bundle, { inputs }] of Object.entries(metafile.outputs)) {
    const folders = Object.keys(inputs).flatMap(
      (path) => /.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? [],
    );
    for (const folder of new Set(folders)) {
      const name = folder.split('node_modules/').at(-1);
      const file = readdirSync(folder).find((entry) => /^licen[cs]e/i.test(entry));
      licences.push(`${bundle} holds ${name}:\n\n${readFileSync(`${folder}/${file}`, 'utf8')}`);
    }
  }
  return licences;
}

/** Assembles the scans' WebAssembly into the module that the sources import as `#scans`. */
async function writeScans() {
  const path = 'src/records/simd/scans.wat';
  const wabt = await loadWabt();
  const module = wabt.parseWat(path, readFileSync(path, 'utf8'));
  module.validate();
  const base64 = Buffer.from(module.toBinary({}).buffer).toString('base64');
  writeFileSync('dist/scans.js', `// Assembled from ${path}.\nexport const SCANS_BASE64 = '${base64}';\n`);
}

rmSync('dist', { recursive: true, force: true });
execFileSync('node_modules/.bin/tsc', { stdio: 'inherit' });
await writeScans();
const [cli, libraries] = await Promise.all([
  build({
    ...cached,
    entryPoints: { cli: 'src/cli/main.ts' },
    external: [...common.external, './libraries.js'],
    plugins: [lazyChildProcess, koffiAddon],
  }),
  build({
    ...cached,
    entryPoints: { libraries: 'src/cluster/wire/libraries.ts' },
    external: [],
    mainFields: ['module', 'main'],
    // A DEBUG=* that is meant for the workers must not make ioredis print every command, with its data.
    define: { ...common.define, 'process.env.DEBUG': 'process.env.GANGSAW_DEBUG' },
  }),
  build({
    ...common,
    entryPoints: { gangsaw: 'src/cli/boot.ts' },
    outdir: 'dist',
    banner: { js: '#!/usr/bin/env node' },
  }),
  build({
    ...common,
    entryPoints: { 'pump-thread': 'src/workers/pump-threads/thread-main.ts' },
    outdir: 'dist',
    plugins: [koffiAddon],
  }),
  build({ ...common, entryPoints: ['worker-bin/*.ts'], outdir: 'dist/workers' }),
  build({
    entryPoints: ['worker-bin/examples/*.ts'],
    outdir: 'dist/examples',
    outExtension: { '.js': '.mjs' },
    bundle: true,
    format: 'esm',
  }),
]);
cpSync('worker-bin/python', 'dist/workers/python', { recursive: true });
const licences = [cli, libraries].flatMap(({ metafile }) => licencesIn(metafile));
writeFileSync('dist/licences.txt', licences.join('\n\n'));
chmodSync('dist/gangsaw.cjs', 0o755);
writeFileSync('dist/gangsaw.1', execFileSync(process.execPath, ['dist/gangsaw.cjs', 'man']));
// Real runs write the command's cache, which then holds just the functions that a run calls: one of a known
// command, and one with a lead.
for (const [input, ...command] of [
  ['package.json\nLICENSE\n', 'grep', 'e'],
  ['LICENSE\n', 'dd', 'status=none'],
])
  execFileSync(process.execPath, ['dist/gangsaw.cjs', '-j2', '--', ...command], {
    input,
    env: { ...process.env, GANGSAW_WRITE_CACHE: '' },
  });
// There may be no Redis for a real cluster run, so the libraries' cache holds every function. The flag is
// reset before the cache is written, since V8 accepts a cache only under the flags that it was written with.
setFlagsFromString('--no-lazy');
const script = new Script(readFileSync('dist/libraries.cjs', 'latin1'), {
  filename: resolve('dist/libraries.cjs'),
});
setFlagsFromString('--lazy');
const { codeCacheName } = await import('./dist/lib/src/cli/code-cache-name.js');
writeFileSync(`dist/${codeCacheName('libraries')}`, script.createCachedData());
