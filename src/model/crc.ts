/** zlib is loaded at the first call, since that takes a twentieth of a short run's time. */
export function crc32(data: string | Buffer, previous: number = 0): number {
  return process.getBuiltinModule('node:zlib').crc32(data, previous);
}
