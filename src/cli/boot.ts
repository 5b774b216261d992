// The installed command. It runs each bundle from V8's code cache, which halves the time to the first worker.
// Under another build of Node than the one that made the cache, it compiles the source.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { Script } from 'node:vm';
import { disableInspectorSignal } from '../posix/runtime/inspector.js';
import { codeCacheName } from './code-cache-name.js';

type Bundle = (
  require: (id: string) => unknown,
  module: { exports?: unknown },
  filename: string,
  directory: string,
) => void;

function load(name: string): unknown {
  const bundle = `${__dirname}/${name}.cjs`;
  const cache = `${__dirname}/${codeCacheName(name)}`;
  const script = new Script(readFileSync(bundle, 'latin1'), {
    filename: bundle,
    cachedData: existsSync(cache) ? readFileSync(cache) : undefined,
  });
  // The build makes one real run this way, so that the cache holds the functions that a run calls.
  if (process.env.GANGSAW_WRITE_CACHE !== undefined)
    process.on('exit', () => writeFileSync(cache, script.createCachedData()));
  const module: { exports?: unknown } = {};
  (script.runInThisContext() as Bundle)(requireOrLoad, module, bundle, __dirname);
  return module.exports;
}

let libraries: unknown;

function requireOrLoad(id: string): unknown {
  if (id !== './libraries.js') return require(id);
  if (libraries) return libraries;
  libraries = load('libraries');
  // V8 counts socket reads against a small heap's limit, and would mark the whole heap for every few
  // megabytes of them. The flag is set after the load, since V8 takes a cache only under the flags that it
  // was made with.
  (require('node:v8') as typeof import('node:v8')).setFlagsFromString('--heap-growing-percent=400');
  return libraries;
}

disableInspectorSignal();
load('cli');
