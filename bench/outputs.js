import { statSync } from 'node:fs';
import { join } from 'node:path';
import { DIRECTORY, MiB, log } from './inputs.js';
import { race, run } from './measure.js';
import { figure, times } from './print.js';

export const OUTPUT_ROWS = {
  pack() {
    const file = log(128 * MiB);
    const tools = {
      pigz: `pigz -p2 <${file} >out`,
      gangsaw: `gangsaw -j2 ${file} -o packed.gz -- cat && mv packed.gz out`,
    };
    const seconds = race(tools, () => 'gzip -d');
    const sizeFrom = (command) => {
      run(command);
      const { size } = statSync(join(DIRECTORY, 'out'));
      run('rm out');
      return size;
    };
    times('cat to a gzip output, 128 MiB', seconds);
    figure('time over pigz -p2', seconds.gangsaw / seconds.pigz, { atMost: 1.1 });
    figure('size over pigz', sizeFrom(tools.gangsaw) / sizeFrom(tools.pigz), { atMost: 1.03, digits: 3 });
  },
};
