/**
 * The name of the file that holds a bundle's code cache for this build of Node. V8 checks a cache against its
 * own version number alone, which many builds share, and crashes on another build's code (nodejs/node#62781).
 */
export function codeCacheName(bundle: string): string {
  return `${bundle}.${process.version}-${process.platform}-${process.arch}.cache`;
}
