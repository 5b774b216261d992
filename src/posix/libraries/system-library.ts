import koffi from 'koffi';

/**
 * Loads a library of the system's so that it calls its own functions, and those of the libraries it needs.
 * Node exports its own zlib, zstd and OpenSSL, to which the library would otherwise be bound, in a mix of
 * versions that crashes. Throws where the library is missing, or cannot be kept apart.
 */
export function loadSystemLibrary(name: string): ReturnType<typeof koffi.load> {
  // This throws on any other libc, where `deep` would do nothing.
  const glibc = koffi.load('libc.so.6');
  glibc.func('const char *gnu_get_libc_version()');
  return koffi.load(name, { deep: true });
}
