import { MiB, log, packed } from './inputs.js';
import { race } from './measure.js';
import { figure, times } from './print.js';

/** `grep -c` on a packed log, beside the format's fastest program on two threads, piped into one grep. */
function unpacking({ title, size, extension, packer, unpacker }) {
  const file = packed(log(size), extension, packer);
  const seconds = race({
    pipeline: `${unpacker} ${file} | grep -c ERROR >out`,
    gangsaw: `gangsaw ${file} -- grep -c ERROR >out`,
  });
  times(`grep -c ERROR on ${title}`, seconds);
  figure(`over ${unpacker} | grep -c`, seconds.gangsaw / seconds.pipeline, { atMost: 1.2 });
}

export const ARCHIVE_ROWS = {
  bgzf: () =>
    unpacking({
      title: '1 GiB as BGZF',
      size: 1024 * MiB,
      extension: 'bgz',
      packer: 'bgzip -@2',
      unpacker: 'bgzip -@2 -dc',
    }),
  zstd: () =>
    unpacking({
      title: '1 GiB as zstd',
      size: 1024 * MiB,
      extension: 'zst',
      packer: 'zstd -T2',
      unpacker: 'zstd -dc',
    }),
  xz: () =>
    unpacking({
      title: '128 MiB as xz',
      size: 128 * MiB,
      extension: 'xz',
      packer: 'xz -T2 -3',
      unpacker: 'xz -T2 -dc',
    }),
  bzip2: () =>
    unpacking({
      title: '128 MiB as bzip2',
      size: 128 * MiB,
      extension: 'bz2',
      packer: 'lbzip2',
      unpacker: 'lbzip2 -dc',
    }),
};
