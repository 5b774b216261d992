// Builds dist/: the library as modules with their types, and the command and each shipped worker as one file.
import { execFileSync } from 'node:child_process';
import { chmodSync, readFileSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { Script } from 'node:vm';
import { build } from 'esbuild';

/** Needed by plain runs, so they are in the bundle. The rest load from node_modules when a command needs them. */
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

/** Gives the packages in a bundle this code in place of these modules, each of which takes milliseconds to load. */
const standIns = (contents) => ({
  name: 'stand-ins',
  setup(plugin) {
    plugin.onResolve({ filter: /^[^.]/ }, ({ path, importer }) =>
      importer.includes('/node_modules/') && Object.hasOwn(contents, path)
        ? { path, namespace: 'stand-in' }
        : undefined,
    );
    plugin.onLoad({ filter: /./, namespace: 'stand-in' }, ({ path }) => ({ contents: contents[path] }));
  },
});

/** BullMQ does not declare that its other classes and back ends can be left out. */
const onlyWhatIsUsed = {
  name: 'only-what-is-used',
  setup(plugin) {
    plugin.onResolve({ filter: /^\./ }, async ({ path, importer, kind, resolveDir }) =>
      importer.includes('/node_modules/bullmq/')
        ? { ...(await plugin.resolve(path, { kind, resolveDir })), sideEffects: false }
        : undefined,
    );
  },
};

const koffiAddon = {
  name: 'koffi-addon',
  setup(plugin) {
    const path = resolve('src/posix/koffi-addon.ts');
    plugin.onResolve({ filter: /^koffi$/ }, ({ importer }) => (importer === path ? undefined : { path }));
  },
};

rmSync('dist', { recursive: true, force: true });
execFileSync('node_modules/.bin/tsc', { stdio: 'inherit' });
const [cli, libraries] = await Promise.all([
  build({
    ...cached,
    entryPoints: { cli: 'src/cli/main.ts' },
    external: [...common.external, './libraries.js'],
    plugins: [standIns({ 'node:child_process': '' }), koffiAddon],
  }),
  build({
    ...cached,
    entryPoints: { libraries: 'src/cluster/libraries.ts' },
    external: [],
    mainFields: ['module', 'main'],
    plugins: [
      onlyWhatIsUsed,
      standIns({
        // For repeatable jobs and sandboxed processors.
        'cron-parser': '',
        'node:child_process': '',
        'node:worker_threads': '',
        // A native addon for unpacking, which BullMQ leaves to Redis.
        'msgpackr-extract': 'module.exports = null;',
        debug: 'export default () => () => {};',
        tls: 'exports.connect = (options) => require("node:tls").connect(options);',
      }),
    ],
  }),
  build({
    ...common,
    entryPoints: { gangsaw: 'src/cli/boot.ts' },
    outdir: 'dist',
    banner: { js: '#!/usr/bin/env node' },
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
const licences = [cli, libraries].flatMap(({ metafile }) =>
  Object.entries(metafile.outputs).flatMap(([bundle, { inputs }]) =>
    [
      ...new Set(
        Object.keys(inputs).flatMap((path) => path.match(/.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []),
      ),
    ].map((folder) => {
      const licence = readdirSync(folder).find((file) => /^licen[cs]e/i.test(file));
      return `${bundle} holds ${folder.split('node_modules/').at(-1)}:\n\n${readFileSync(`${folder}/${licence}`, 'utf8')}`;
    }),
  ),
);
writeFileSync('dist/licences.txt', licences.join('\n\n'));
chmodSync('dist/gangsaw.cjs', 0o755);
execFileSync(process.execPath, ['dist/gangsaw.cjs', '-j2', '--', 'grep', 'e'], {
  input: 'package.json\nLICENSE\n',
  env: { ...process.env, GANGSAW_WRITE_CACHE: '' },
});
// There may be no Redis for a real run, so every function is compiled. V8 takes a cache only under the flags it was written with.
setFlagsFromString('--no-lazy');
const script = new Script(readFileSync('dist/libraries.cjs', 'latin1'), {
  filename: resolve('dist/libraries.cjs'),
});
setFlagsFromString('--lazy');
writeFileSync('dist/libraries.cache', script.createCachedData());
