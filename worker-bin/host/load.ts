import { Console } from 'node:console';
import { Readable, Writable } from 'node:stream';
import { pathToFileURL } from 'node:url';
import { STATUS } from '../../src/model/errors.js';
import { send } from './stdio.js';

/** Sends whatever the module prints to stderr, and keeps it from the pipes that carry the records. */
export function fenceStdio(): void {
  const stderr = new Writable({
    write(chunk: Buffer, _encoding, done): void {
      send(chunk, 2);
      done();
    },
  });
  for (const [name, value] of Object.entries({ stdin: Readable.from([]), stdout: stderr, stderr }))
    Object.defineProperty(process, name, { value });
  globalThis.console = new Console(stderr);
}

export async function loadModule(): Promise<Record<string, unknown>> {
  // Node would exit with status 0 once nothing is left to wait for, even with a promise pending.
  process.on('beforeExit', () => refuse('it returned a promise that can never settle', 1));
  try {
    const loaded = (await import(pathToFileURL(process.env.GANGSAW_MODULE!).href)) as Record<string, unknown>;
    // A CommonJS module's exports come as the default.
    return typeof loaded.default === 'object' ? { ...loaded, ...loaded.default } : loaded;
  } catch (error) {
    return refuse(`cannot load it: ${String(error)}`);
  }
}

export function exported<Signature>(module: Record<string, unknown>, name: string): Signature {
  const value = module[name];
  return typeof value === 'function'
    ? (value as Signature)
    : refuse(`it must export a function as ${name === 'default' ? 'its default' : name}`);
}

export type Reducer = (key: string, values: Iterable<unknown>) => unknown;

/** The module's reducer. Unset where the caller left `reduce` out, and the module has none either. */
export function reducerOf(module: Record<string, unknown>): Reducer | undefined {
  if (module.reduce === undefined && process.argv.includes('reduce-optional')) return undefined;
  return exported<Reducer>(module, 'reduce');
}

/** Exits, by default with the status that tells the manager that no retry can help. */
function refuse(why: string, status: number = STATUS.cannotRun): never {
  send(`gangsaw: the module ${process.env.GANGSAW_MODULE}: ${why.split('\n')[0]}\n`, 2);
  process.exit(status);
}
