import { statSync } from 'node:fs';

/**
 * The name of the file that holds a bundle's code cache for this build of Node. V8 checks a cache against its
 * own version number alone, which many builds share, and crashes on another build's code (nodejs/node#62781).
 * The program's size tells a distribution's build from the official one of the same version.
 */
export function codeCacheName(bundle: string): string {
  const programBytes = statSync(process.execPath, { throwIfNoEntry: false })?.size;
  return `${bundle}.${process.version}-${process.platform}-${process.arch}-${programBytes}.cache`;
}
