// Builds dist/: the library as modules with their types, and the command and each shipped worker as one file.
import { execFileSync } from 'node:child_process';
import { chmodSync, readFileSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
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

/** commander loads child_process, and half of Node with it, for a feature that we do not use. */
const withoutChildProcess = {
  name: 'without-child-process',
  setup(plugin) {
    plugin.onResolve({ filter: /^node:child_process$/ }, ({ importer }) =>
      importer.includes('/commander/') ? { path: 'none', namespace: 'none' } : undefined,
    );
    plugin.onLoad({ filter: /./, namespace: 'none' }, () => ({ contents: '' }));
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
await Promise.all([
  // A script that V8 has cached cannot call import(), and boot.ts reads it as ASCII.
  build({
    ...common,
    entryPoints: { cli: 'src/cli/main.ts' },
    outdir: 'dist',
    supported: { 'dynamic-import': false },
    minify: true,
    banner: { js: '(function (require, __filename, __dirname) {' },
    footer: { js: '})' },
    plugins: [withoutChildProcess, koffiAddon],
  }),
  build({ ...common, entryPoints: { gangsaw: 'src/cli/boot.ts' }, outdir: 'dist', banner: { js: '#!/usr/bin/env node' } }),
  build({ ...common, entryPoints: ['worker-bin/*.ts'], outdir: 'dist/workers' }),
  build({
    entryPoints: ['worker-bin/examples/*.ts'],
    outdir: 'dist/examples',
    outExtension: { '.js': '.mjs' },
    bundle: true,
    format: 'esm',
  }),
]);
const licenceOf = (name) =>
  readFileSync(`node_modules/${name}/${readdirSync(`node_modules/${name}`).find((file) => /^licen[cs]e/i.test(file))}`, 'utf8');
writeFileSync('dist/cli.licences.txt', BUNDLED.map((name) => `cli.cjs holds ${name}:\n\n${licenceOf(name)}`).join('\n\n'));
chmodSync('dist/gangsaw.cjs', 0o755);
execFileSync(process.execPath, ['dist/gangsaw.cjs', '-j2', '--', 'grep', 'e'], {
  input: 'package.json\nLICENSE\n',
  env: { ...process.env, GANGSAW_WRITE_CACHE: '' },
});
