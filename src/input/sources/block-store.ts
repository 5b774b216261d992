import { MiB } from '../../model/limits.js';
import { BLOCK_BYTES, BlockFile } from '../../posix/files/block-file.js';
import { openMemoryFile } from '../../posix/files/memory-file.js';

/** The most memory that all streams hold together, and the share of the free memory that they may take. */
const MEMORY_BYTES_MAX = 256 * MiB;
const MEMORY_SHARE_MAX = 1 / 4;

/** Where `BLOCK_BYTES` of a stream lie. */
export interface StoredBlock {
  readonly file: BlockFile;
  readonly number: number;
}

/** A file in memory that all the streams of this process share. It is closed when none has a block in it. */
let memory: { readonly file: BlockFile; readonly blocksMax: number; blocks: number } | undefined;

/** A block in memory, or one of `spill` where memory is short. Either can be spliced into a pipe. */
export function allocateBlock(spill: BlockFile): StoredBlock {
  memory ??= openMemory();
  if (!memory || memory.blocks >= memory.blocksMax) return { file: spill, number: spill.allocate() };
  memory.blocks++;
  return { file: memory.file, number: memory.file.allocate() };
}

export function freeBlock({ file, number }: StoredBlock): void {
  file.free(number);
  if (file !== memory?.file) return;
  memory.blocks--;
  if (memory.blocks > 0) return;
  file.close();
  memory = undefined;
}

function openMemory(): typeof memory {
  // This heeds a container's limit.
  const bytesMax = Math.min(MEMORY_BYTES_MAX, MEMORY_SHARE_MAX * process.availableMemory());
  const fd = bytesMax < BLOCK_BYTES ? undefined : openMemoryFile();
  if (fd === undefined) return undefined;
  return {
    file: new BlockFile("a stream's bytes to memory", () => fd),
    blocksMax: bytesMax / BLOCK_BYTES,
    blocks: 0,
  };
}
