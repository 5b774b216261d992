import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DIRECTORY, MiB, log } from './inputs.js';
import { race, read, run } from './measure.js';
import { figure, times } from './print.js';

export const MODULE_ROWS = {
  'python-module'() {
    const file = log(256 * MiB);
    writeFileSync(join(DIRECTORY, 'same.py'), 'def process(record):\n    return record\n');
    writeFileSync(
      join(DIRECTORY, 'same_loop.py'),
      'import sys\nfrom same import process\nfor line in sys.stdin:\n    print(process(line[:-1]))\n',
    );
    run(`wc -l <${file} >records`);
    const records = Number(read('records'));
    const seconds = race(
      {
        loop: `python3 same_loop.py <${file} >out`,
        '-j1': `gangsaw -j1 ${file} --module same.py >out`,
        '-j2': `gangsaw -j2 ${file} --module same.py >out`,
      },
      undefined,
      3,
    );
    times(`a trivial Python process(record), ${records} lines`, seconds);
    figure('million records a second, one worker', records / seconds['-j1'] / 1e6, { atLeast: 1 });
    figure('million records a second for each of two workers', records / seconds['-j2'] / 2e6, {
      atLeast: 1,
    });
  },
};
