import { chmodSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { ONCE, clusterTest, lines, seq, test } from '../support/sandbox.js';

const SUM = `awk '$1 != k && NR > 1 {print k, n; n = 0} {k = $1; n += $2} END {print k, n}'`;
const COUNTING = `echo reporter:status:busy >&2; perl -pe 'warn "reporter:counter:Rows,seen,1\\n"'`;

async function equalsPipeline(t, box, { file = 'f', map, reduce, flags = [] }, options) {
  const expected = await box.sh(`cat ${file} | { ${map}; } | LC_ALL=C sort | { ${reduce}; }`);
  const run = await box.run(['mapreduce', file, '--map', map, '--reduce', reduce, ...flags], options);
  t.equal(run.status, 0, `status of ${map} | ${reduce}`);
  t.ok(run.stdout === expected.stdout, `output of ${map} | ${reduce} ${flags.join(' ')}`);
  return run;
}

test('script stages give what the pipeline gives', { f: seq(300), big: seq(400_000) }, async (t, box) => {
  const flags = ['--reducers', '4'];
  await equalsPipeline(t, box, { map: `awk '{print "k" $1 % 3, $1}'`, reduce: SUM, flags });
  await equalsPipeline(t, box, { map: `awk '{print $1 % 3 "," $1}'`, reduce: `tr , ' ' | ${SUM}`, flags });
  await equalsPipeline(t, box, { map: `awk '{print $1 "\t2"; print $1 "\t1"}'`, reduce: 'cat', flags });
  await equalsPipeline(t, box, { map: 'wc -l', reduce: 'cat' });
  await equalsPipeline(t, box, { map: 'head -n 3', reduce: 'cat' });
  await equalsPipeline(t, box, { map: 'cut -c1 | sort -u', reduce: 'uniq -c' });
  await equalsPipeline(t, box, { map: `tr -d '\\n'`, reduce: 'cat' });
  const ranking = { map: `awk '{print $1 "\t" $1 * 7 % 301}'`, reduce: 'sort -k2nr' };
  await equalsPipeline(t, box, { ...ranking, flags: ['--reducers', '1'] });
  await equalsPipeline(t, box, ranking);
  const big = { file: 'big', map: `awk '{print $1 % 1000, 1}'`, reduce: SUM };
  const run = await equalsPipeline(t, box, { ...big, flags: ['-j3'] });
  t.ok(
    run.all('job-ended').some(({ id }) => id === 'sort-2'),
    'a large map output is sorted in several runs',
  );
  await equalsPipeline(t, box, { ...big, flags: ['-j3', '--combine', SUM] });
});

test('a mapper gets a header as any filter does', { 't.csv': `id\n${seq(40)}` }, async (t, box) => {
  const table = { file: 't.csv', reduce: 'cat', flags: ['--range-size', '30'] };
  const skips = `python3 -c 'import sys; next(sys.stdin); sys.stdout.writelines(sys.stdin)'`;
  const run = await equalsPipeline(t, box, { ...table, map: skips });
  t.equal(run.stderr, '', 'there is nothing to warn of');
  await equalsPipeline(t, box, { ...table, map: 'perl -pe 1' });
  await equalsPipeline(t, box, { ...table, map: `perl -ne 'print "id\\t1\\n" if $. > 1'` });
  const titled = `perl -ne 'print "id\\n" if $. == 2; print if $. > 1'`;
  await equalsPipeline(t, box, { ...table, map: titled, flags: [...table.flags, '--output-header', '1'] });
});

test(
  'a sort of ours that is killed, or has no room, never spoils the order',
  { f: seq(300) },
  async (t, box) => {
    const sort = (await box.sh('command -v sort')).stdout.trim();
    const withSort = (script) => {
      chmodSync(box.write('bin/sort', `#!/bin/bash\n${script}\nexec ${sort} "$@"\n`), 0o755);
      return { env: { PATH: `${box.path('bin')}:${box.env.PATH}` } };
    };
    const counts = { map: 'cut -c1', reduce: 'uniq -c' };
    const dying = withSort(`if ${ONCE}; then touch $TMPDIR/sort1; ${sort} | head -n 2; kill -9 $$; fi`);
    const run = await equalsPipeline(t, box, counts, dying);
    t.equal(run.all('work-failed').length, 1, 'the killed sort is retried');

    const full = withSort('exec >/dev/full');
    const failed = await box.run(
      ['mapreduce', 'f', '--map', 'cat', '--reduce', 'uniq -c', '-o', 'out'],
      full,
    );
    t.equal(failed.status, 2, 'a sort with no room fails the run');
    t.match(failed.stderr, /No space left[^]*the sort of map output 1 of 1/, 'the cause is named');
    t.equal(box.read('out'), undefined, 'there is no output');

    const lastDies = withSort('[[ " $* " != *" -s "* ]] || kill -9 $$');
    const reversed = await box.run(
      ['mapreduce', 'f', '--map', 'cat', '--reduce', 'tac', '--reducers', '2'],
      lastDies,
    );
    t.not(reversed.status, 0, "a death in the sort of a reducer's output fails the run");

    chmodSync(box.write('bin/comm', '#!/bin/sh\nkill -9 $$\n'), 0o755);
    await equalsPipeline(t, box, { ...counts, flags: ['--reducers', '2'] }, withSort(''));
  },
);

test('a process that dies inside a mapper or reducer is retried', { f: seq(50) }, async (t, box) => {
  const dies = (marker) =>
    `( sh -c 'if mkdir ${marker} 2>/dev/null; then head -n 1; kill -9 $$; fi; cat' | cat )`;
  const run = await box.run(['mapreduce', 'f', '--map', dies('m'), '--reduce', dies('r')]);
  t.same(lines(run.stdout), lines(seq(50)).sort(), 'no line is lost');
});

test(
  'lines reach a mapper as in Hadoop',
  {
    crlf: '\uFEFFb\r\nb\na\rc\r\nb',
    'crlf.gz': gzipSync('b\r\nb\r'),
    wide: `${'x'.repeat(2 ** 20 - 1)}\r\n`,
  },
  async (t, box) => {
    const map = 'while read -r line; do echo "$line"; done';
    const run = await box.run(['mapreduce', 'crlf', 'crlf.gz', '-', '--map', map, '--reduce', 'uniq -c'], {
      stdin: 'b\r\nb',
    });
    t.equal(run.stdout, '      1 a\rc\n      7 b\n', 'from a file, an archive and stdin');
    const wide = await box.run(['mapreduce', 'wide', '--map', 'tr -d x']);
    t.equal(wide.stdout, '\n', 'a CRLF that two reads share');
    const raw = await box.run(['mapreduce', 'crlf', '--format', 'bytes', '--map', 'tr -cd "\\r"']);
    t.equal(raw.stdout, '\r\r\r\n', '--format bytes changes nothing');
  },
);

test(
  "scripts have Hadoop's variables, and --reduce may be left out",
  { a: '1\n', b: '2\n' },
  async (t, box) => {
    const map = 'read -r x; echo $mapreduce_map_input_file $map_input_file $mapreduce_task_ismap';
    const mapped = await box.run(['mapreduce', 'b', 'a', '--map', map]);
    t.equal(mapped.stdout, 'a a true\nb b true\n', "a mapper's, sorted");
    const reduce = 'read -r x; echo $mapreduce_task_partition/$mapreduce_job_reduces $mapred_task_id';
    const reduced = await box.run(['mapreduce', 'a', 'b', '--split', '--map', 'cat', '--reduce', reduce]);
    t.equal(
      reduced.stdout,
      '0/2 attempt_gangsaw_0001_r_000000_0\n1/2 attempt_gangsaw_0001_r_000001_0\n',
      "a reducer's",
    );
    box.write('flow', 'sorted:mapreduce:{"path":["b","a"],"map":"cat"}\n');
    t.equal((await box.run(['flow', 'flow'])).stdout, '1\n2\n', 'in a flow');
  },
);

test('counters of committed attempts are added up', { 't.csv': `id\n${seq(40)}` }, async (t, box) => {
  const reduce = `cat; echo reporter:counter:Rows,reducers,1 >&2; echo other >&2; ! ${ONCE}`;
  const flags = ['--range-size', '30', '--reducers', '1', '--map', COUNTING, '--reduce', reduce];
  const run = await box.run(['mapreduce', 't.csv', ...flags]);
  t.ok(run.all('work-done').filter(({ id }) => id === 'map-1').length > 1, 'there are several map works');
  t.same(
    lines(run.stderr).filter((line) => !line.includes('retrying')),
    ['other', 'gangsaw: status: busy', 'gangsaw: counter Rows,reducers: 1', 'gangsaw: counter Rows,seen: 41'],
    'each is shown once, and the header is counted once',
  );
});

clusterTest(
  'scripts run on a cluster',
  { f: seq(40).replaceAll('\n', '\r\n') },
  { a: 2 },
  async (t, box, cluster) => {
    const stages = ['--map', COUNTING, '--combine', 'cat', '--reduce', 'tac', '--reducers', '2'];
    const run = await box.run(['mapreduce', 'f', ...cluster.flags, ...stages]);
    t.same(lines(run.stdout), lines(seq(40)).sort(), 'the output');
    t.match(run.stderr, /counter Rows,seen: 40\n/, 'the counters');
  },
);

test(
  'temporary files that cannot grow give the right output or a failure',
  { f: seq(300_000) },
  async (t, box) => {
    const expected = (await box.sh('LC_ALL=C sort f | uniq -c | cksum')).stdout;
    const statuses = new Set();
    for (const kibibytes of [500, 3000, 5000, 100_000]) {
      const run = await box.sh(
        `set -o pipefail; ulimit -f ${kibibytes}; gangsaw mapreduce -j2 f --map cat --reduce 'uniq -c' | cksum`,
      );
      statuses.add(run.status);
      if (run.status === 0) t.equal(run.stdout, expected, `the output under ${kibibytes} KiB`);
      else t.match(run.stderr, /too large/i, `the cause under ${kibibytes} KiB`);
    }
    t.same(statuses, new Set([0, 125]), 'both ends were met');
  },
);

test(
  '--resume keeps map works with a header, CRLF and a combiner',
  { 't.csv': `id\n${seq(9)}`.replaceAll('\n', '\r\n') },
  async (t, box) => {
    box.write('combine.sh', 'cat');
    const map =
      'read -r h; while read -r x; do [ $x != 5 ] || [ -e go ] || exit 3; echo $x | tee -a mapped; done';
    const args = [
      'mapreduce',
      't.csv',
      '-j1',
      '--range-size',
      '1',
      '-o',
      'out',
      '--resume',
      '--map',
      map,
      '--combine',
      'sh combine.sh',
    ];
    t.equal((await box.run(args)).status, 3, 'the first run fails');
    box.write('go', '');
    box.write('combine.sh', 'tac');
    t.match((await box.run(args)).stderr, /combine.sh/, 'an edited combiner is refused');
    box.write('combine.sh', 'cat');
    await box.run(args);
    t.equal(box.read('out'), seq(9), 'the output');
    t.equal(box.read('mapped'), seq(9), 'each row is mapped once');
  },
);
