// The installed command. It runs the bundle from V8's compiled form, which halves the time to the first worker.
// Under another build of Node than the one that made it, V8 refuses that form and compiles the text.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { Script } from 'node:vm';

const bundle = `${__dirname}/cli.cjs`;
const cache = `${__dirname}/cli.cache`;
const script = new Script(readFileSync(bundle, 'latin1'), {
  filename: bundle,
  cachedData: existsSync(cache) ? readFileSync(cache) : undefined,
});

// The build makes one real run this way, so that the cache holds the functions that a run calls.
if (process.env.GANGSAW_WRITE_CACHE !== undefined) process.on('exit', () => writeFileSync(cache, script.createCachedData()));
(script.runInThisContext() as (require: NodeJS.Require, filename: string, directory: string) => void)(require, bundle, __dirname);
