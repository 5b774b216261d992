import { blockOf } from '../../containers/bgzf.js';
import { BGZF_BLOCK_BYTES } from '../../model/limits.js';
import type { Deflaters } from './deflaters.js';

/** The blocks are packed side by side, on Node's thread pool. */
export async function packBgzf(bytes: Buffer, deflaters: Deflaters): Promise<Buffer[]> {
  const blocks: Promise<Buffer[]>[] = [];
  for (let offset = 0; offset < bytes.length; offset += BGZF_BLOCK_BYTES) {
    const plain = bytes.subarray(offset, offset + BGZF_BLOCK_BYTES);
    blocks.push(deflaters.deflate(plain).then((deflated) => blockOf(plain, deflated)));
  }
  return (await Promise.all(blocks)).flat();
}
