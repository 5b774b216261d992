import type { ShippedProgram } from '../../model/worker.js';

/** The shipped program that runs this module, in the module's own language. */
export function hostOf(name: 'module' | 'map' | 'reduce', module: string): ShippedProgram {
  return isPythonFile(module) ? { name, language: 'python' } : { name };
}

export function isPythonFile(path: string): boolean {
  return /\.py$/i.test(path);
}
