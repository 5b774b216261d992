import { atEveryCut, through } from '../support/library.js';
import { PYTHON, seq, splitTest, test } from '../support/sandbox.js';

/** Prints the first field of each CSV row below the header. */
const IDS = [
  PYTHON,
  '-S',
  '-c',
  'import csv, sys; [print(row[0]) for row in list(csv.reader(sys.stdin))[1:]]',
];
/** Marks the end of each work. */
const MARKED = { command: ['sh', '-c', 'cat; printf "|"'], header: 0, split: true };

for (const [why, input, ids] of [
  ['text near a cut cannot tell where a row starts', 'id,t\n1,"x\n2,y\n3,z"\n4,w\n', '1\n4\n'],
  ['counting quotes is not enough', 'id,t\n1,5" nail\n2,"a\nb"\n3,c\n', '1\n2\n3\n'],
  ['a quote that never closes is handed over whole', 'id,t\n1,a\n2,"b\n3,c\n', '1\n2\n'],
]) {
  test(why, { 'f.csv': input }, async (t, box) =>
    t.same(
      await atEveryCut(box.path('f.csv'), input.length, { command: IDS, split: true }),
      [ids],
      'the rows, at every cut',
    ),
  );
}

for (const [name, records, options] of [
  ['f.fq', ['@r1\nAC\n+\n@I\n', '@r2\nGT\n+\n@I\n']],
  ['f.FASTA', ['>a\nAC\nGT\n', '>b x>y\nTT\n']],
  ['f.tsv', ['a\t"b\nc"\n', 'd,"e\tf\n', 'g\th\n']],
  ['semicolons.csv', ['a;b\n', '1,5;"x\ny"\n', '2,5;z\n']],
  ['bars.csv', ['a|b\n', '1|"x\n2|y"\n']],
  ['said.txt', ['1:"x\ny"\n', '2:z\n'], { separator: ':' }],
  ['nuls', ['a\nb\0', 'c\0', 'd'], { delimiter: '\0' }],
  ['paragraphs', ['a\nb\n\n', '\nc\n\n', 'd'], { delimiter: '\n\n' }],
  ['pairs', ['1\n2\n', '3\n4\n', '5\n'], { linesPerRecord: 2 }],
]) {
  test(`each work of ${name} holds whole records`, { [name]: records.join('') }, async (t, box) => {
    const outputs = await atEveryCut(box.path(name), records.join('').length, { ...MARKED, ...options });
    t.equal(outputs[0], `${records.join('|')}|`, 'the smallest works hold one record each');
    const joined = new RegExp(
      `^${records.map((record) => record.replace(/[|+]/g, '\\$&')).join('\\|?')}\\|$`,
    );
    t.same(
      outputs.filter((output) => !joined.test(output)),
      [],
      'the outputs with a cut inside a record',
    );
  });
}

test(
  'a large CSV is cut exactly, from a file or a stream',
  { 'f.csv': `id,t\n${seq(150_000).replace(/\n/g, ',"a\n0,""b\n"\n')}` },
  async (t, box) => {
    const fromFile = await through(box.path('f.csv'), { command: IDS, workers: 7 });
    t.ok(fromFile.output.toString() === seq(150_000), 'from a file');
    const fromStream = await box.run(['-', '--format', 'csv', '--range-size', '300k', '--', ...IDS], {
      stdin: box.read('f.csv'),
    });
    t.ok(fromStream.stdout === seq(150_000), 'from a stream');
  },
);

splitTest('record flags, and --line-numbers', { f: 'a\0b\0', g: 'a\t\tb\t\t', n: seq(9) }, async (t, box) => {
  const marked = ['--range-size', '1', '--', ...MARKED.command];
  t.equal((await box.run(['f', '-0', ...marked])).stdout, 'a\0|b\0|', '-0');
  t.equal(
    (await box.run(['g', '--delimiter', String.raw`\t\x09`, ...marked])).stdout,
    'a\t\t|b\t\t|',
    '--delimiter',
  );
  t.equal((await box.run(['f', '--format', 'bytes', ...marked])).stdout, 'a|\0|b|\0|', '--format bytes');
  const numbered = [
    '--line-numbers',
    '--range-size',
    '6',
    '--',
    'sh',
    '-c',
    'cat >/dev/null; echo $GANGSAW_LINE',
  ];
  t.equal((await box.run(['n', ...numbered])).stdout, '1\n4\n7\n', 'the line numbers of a file');
  t.equal(
    (await box.run(['-', ...numbered], { stdin: seq(9) })).stdout,
    '1\n4\n7\n',
    'the line numbers of a stream',
  );
});
