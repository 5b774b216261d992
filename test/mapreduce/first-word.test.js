import { lines, seq, test } from '../support/sandbox.js';

test(
  'lines with no tab are not parted by what follows their first word',
  { f: seq(3000) },
  async (t, box) => {
    for (const separator of ['#', '^', '_', '→']) {
      const map = `awk '{ print "é" $1 % 3 "${separator}" $1 }'`;
      const reduce = `awk -F '${separator}' '{ count[$1]++ } END { for (key in count) print key, count[key] }'`;
      const run = await box.run(['mapreduce', 'f', '--reducers', '8', '--map', map, '--reduce', reduce]);
      t.same(lines(run.stdout).sort(), ['é0 1000', 'é1 1000', 'é2 1000'], separator);
    }
  },
);
