// Builds dist/: the library as modules with their types, and the command and each shipped worker as one file.
import { execFileSync } from 'node:child_process';
import { chmodSync, readdirSync, rmSync } from 'node:fs';
import { build } from 'esbuild';

const bundle = {
  bundle: true,
  platform: 'node',
  target: 'node20.19',
  // Node starts CommonJS several milliseconds sooner than a module.
  format: 'cjs',
  outExtension: { '.js': '.cjs' },
  packages: 'external',
  define: { 'import.meta.url': '__filename' },
  logLevel: 'warning',
};

rmSync('dist', { recursive: true, force: true });
execFileSync('node_modules/.bin/tsc', { stdio: 'inherit' });
await build({
  ...bundle,
  entryPoints: { gangsaw: 'src/cli/main.ts' },
  outdir: 'dist',
  banner: { js: '#!/usr/bin/env node' },
});
await build({
  ...bundle,
  entryPoints: readdirSync('worker-bin').filter((name) => name.endsWith('.ts')).map((name) => `worker-bin/${name}`),
  outdir: 'dist/workers',
});
await build({ entryPoints: ['worker-bin/examples/*.ts'], outdir: 'dist/examples', outExtension: { '.js': '.mjs' }, bundle: true, format: 'esm' });
chmodSync('dist/gangsaw.cjs', 0o755);
