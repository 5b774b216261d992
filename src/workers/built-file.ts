import { dirname, join } from 'node:path';

/** The path of a file of this package's build, wherever the package is installed. */
export function builtFile(name: string): string {
  const { createRequire } = process.getBuiltinModule('node:module');
  const packageFile = createRequire(import.meta.url).resolve('gangsaw/package.json');
  return join(dirname(packageFile), 'dist', name);
}
