import fc from 'fast-check';
import t from 'tap';
import { BufferSource } from '../../dist/lib/src/input/sources/buffer-source.js';
import { Input } from '../../dist/lib/src/input/input.js';
import { Random } from '../support/random.js';
import { read, repeat } from '../support/records.js';
import { agrees, chunkSizes, endsOf, textOf } from '../support/scanning.js';

const SEEDED = { seed: 1, numRuns: 150 };
const open = (text, format, settings = {}) =>
  Input.read(new BufferSource(Buffer.from(text)), format, settings, true);

/** Whether an input has this header, and every cut falls at the end of one of the `parts` after it. */
async function cutsAt(header, parts, format, settings, stride = 1) {
  const text = header + parts.join('');
  const input = await open(text, format, settings);
  const ends = endsOf([header, ...parts]);
  for (let target = header.length + 1; target <= text.length; target += stride) {
    if ((await input.cutter.next(0, target)) !== ends.find((end) => end >= target)) return false;
  }
  return input.header.toString() === header;
}

/** Joins the neighbours that have the same key, as `uniq` would find them. */
function runsOf(records, keyOf) {
  const runs = [];
  records.forEach((record, index) => {
    if (index > 0 && keyOf(record) === keyOf(records[index - 1])) runs[runs.length - 1] += record;
    else runs.push(record);
  });
  return runs;
}

const holds = (t, property, runs = SEEDED) => t.resolves(fc.assert(property, runs), 'in every case');

/** The ends of an array's opening and elements, by where JSON.parse accepts a bracket for a comma. */
function endsByParser(text) {
  const parses = (start) => {
    try {
      return Array.isArray(JSON.parse(`${start}]`));
    } catch {
      return false;
    }
  };
  const commas = [...text.matchAll(/,/g)].filter(({ index }) => parses(text.slice(0, index)));
  return [text.indexOf('[') + 1, ...commas.map(({ index }) => index + 1)];
}

const { value: jsonValue } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom(1, null, true),
    textOf(['"', '\\', ',', '[', ']', '{', '}', 'y', '\n'], 6),
    fc.array(tie('value'), { maxLength: 3 }),
    fc.dictionary(textOf(['a', '"', ']'], 2), tie('value'), { maxKeys: 3 }),
  ),
}));

t.test("a JSON array's records end where JSON.parse ends its elements, at every cut", async (t) => {
  const arrays = fc.array(jsonValue, { maxLength: 6 });
  const property = fc.asyncProperty(arrays, fc.nat(2), chunkSizes, async (array, indent, sizes) => {
    const text = ` ${JSON.stringify(array, null, indent)}\n`;
    return agrees({ kind: 'json' }, text, endsByParser(text), sizes);
  });
  await holds(t, property, { ...SEEDED, numRuns: 400 });
});

t.test('so they do in spans that are read in blocks, and nothing after the array is cut', async (t) => {
  for (const indent of [0, 1]) {
    const array = JSON.stringify(fc.sample(jsonValue, { seed: indent, numRuns: 900 }), null, indent);
    const text = `${array}\n{"a":1,"b":[${'1,'.repeat(3000)}1]}`;
    t.ok(agrees({ kind: 'json' }, text, endsByParser(array), [7001, 2500], 7), `indented by ${indent}`);
  }
});

for (const [format, mark] of [
  ['sam', '@'],
  ['vcf', '#'],
]) {
  t.test(`${format}: the header and the records are those that a pattern finds, at every cut`, async (t) => {
    const line = textOf(['a', '\t', '"', '@', '#', '\r'], 6);
    const lists = fc.array(line, { maxLength: 5 });
    const property = fc.asyncProperty(lists, lists, (headerLines, records) => {
      const text = [
        ...headerLines.map((rest) => `${mark}${rest}\n`),
        // Neighbours with one name would stay together in a SAM.
        ...records.map((rest, index) => `r${index}${rest}\n`),
      ].join('');
      const [header] = new RegExp(`^(${mark}[^\\n]*\\n)*`).exec(text);
      return cutsAt(header, text.slice(header.length).match(/[^\n]*\n/g) ?? [], format);
    });
    await holds(t, property);
  });
}

t.test('--record-start cuts where a lookahead splits the text, at every cut', async (t) => {
  const property = fc.asyncProperty(textOf(['1', 'a', ' ', '\n', '\n', '\r\n']), (text) =>
    cutsAt('', text.split(/(?<=\n)(?=\d+a?(?:\r?\n|$))/), 'lines', { recordStart: '^\\d+a?$' }),
  );
  await holds(t, property, { ...SEEDED, numRuns: 500 });
});

t.test('--group-by cuts where the value changes, at every cut', async (t) => {
  const keys = fc.array(fc.constantFrom('a', 'a', 'ab', 'b'), { minLength: 1, maxLength: 12 });
  const cases = {
    csv: ['id,key\n', (key, index) => `"${index},\n",${index % 2 ? `"${key}"` : key}\r\n`, 'key'],
    tsv: ['id\tkey\tnote\n', (key, index) => `${index}\t${key}\tx\n`, 2],
    lines: ['', (key, index) => `${' '.repeat(index % 3)}${index}  ${key} x\n`, 2],
    fasta: ['', (key, index) => `>${index} ${key}\nAC\nGT\n`, 2],
    json: ['[', (key, index) => `{"n":${index},"key":"${key}"},`, 'key'],
  };
  for (const [format, [header, recordOf, groupBy]] of Object.entries(cases)) {
    const property = fc.asyncProperty(keys, (values) =>
      cutsAt(
        header,
        runsOf(values.map(recordOf), (record) => /ab?|b/.exec(record)[0]),
        format,
        { groupBy },
      ),
    );
    await t.resolves(fc.assert(property, { ...SEEDED, numRuns: 40 }), format);
  }
});

t.test('groups and records that are longer than any one read are kept whole', async (t) => {
  const groups = ['a', 'b', 'c'].map((key) => repeat(30_000, (index) => `${key}\t${index}\tsome text\n`));
  t.ok(await cutsAt('', groups, 'lines', { groupBy: 1 }, 300_001), 'long groups');
  const traces = ['1', '2', '3'].map((start) => `${start}${'x'.repeat(1_500_000)}\n at x\n`);
  t.ok(await cutsAt('', traces, 'lines', { recordStart: '^\\d' }, 700_001), 'long lines');
});

t.test('interleaved reads are cut only between pairs, at every cut', async (t) => {
  const namings = [
    (id, mate) => `r${id}/${mate}`,
    (id, mate) => `r${id} ${mate}:N:0`,
    (id, mate) => `SRR1.${id}.${mate}`,
  ];
  const property = fc.asyncProperty(
    fc.constantFrom(...namings),
    fc.array(fc.boolean(), { maxLength: 4 }),
    (name, others) => {
      const fragments = [true, ...others].map(
        (isPair, id) => read(name(id, 1), 'AC') + (isPair ? read(name(id, 2), 'G') : ''),
      );
      return cutsAt('', fragments, 'fastq');
    },
  );
  await holds(t, property, { ...SEEDED, numRuns: 40 });
  const single = [1, 2, 3].map((id) => read(`SRR1.${id}`));
  t.ok(await cutsAt('', single, 'fastq'), 'numbered single reads are no pairs');
});

t.test('a table whose start does not show its dialect is never cut inside a row', async (t) => {
  const random = new Random(3);
  const start = Array.from({ length: 8000 }, (_, index) => `${index},plain,x\n`);
  const dialects = {
    escaped: [
      '1,a\\\nb,x\n',
      '1,"say \\"hi\\",\nb,c,d\n",x\n',
      '1,"5\\" nail",x\n',
      '1,a,b\\\\\n',
      '1,a,b\\\nc\n',
    ],
    plain: ['1,"C:\\",x\n', '1,a,C:\\\n', '1,"two\nlines",x\n', '1,x,"C:\\"\n'],
  };
  for (const [name, rows] of Object.entries(dialects)) {
    const later = Array.from({ length: 300 }, () => random.pick([...rows, start[0], start[0]]));
    const input = await open(`id,a,b\n${start.join('')}${later.join('')}`, 'csv');
    const ends = endsOf(['id,a,b\n', ...start, ...later]).slice(start.length);
    const cuts = new Set();
    for (let target = ends[0]; target < ends.at(-1); target++)
      cuts.add(await input.cutter.next(ends[0], target + 1));
    t.same(
      [...cuts].filter((cut) => !ends.includes(cut)),
      [],
      `${name}: the cuts inside a row`,
    );
    t.ok(cuts.size > 100, `${name}: most rows can still be cut at`);
  }
});

t.test('a first row that is plainly data is no header', async (t) => {
  for (const [text, hasHeader] of [
    ['1,done,2020-01-01\n2,open,2020-01-02\n', false],
    ['alice;30\nbob;25\n', false],
    ['1.5,2.5\n3,4\n', false],
    ['id,state\n1,done\n', true],
    ['name,city\nalice,paris\n', true],
    ['country,2019,2020\nfr,1999,2001\n', true],
    ['country,2020\nfr,5\n', true],
    ['item,2020-01-01\nnail,5\n', true],
    ['0,1,2\n4,5,6\n', true],
    [',0\n0,7\n', true],
    ['dose,5,10\na,1,2\n', true],
    ['#id,state\n1,done\n2,open\n', true],
  ])
    t.equal((await open(text, 'csv')).header.length > 0, hasHeader, text.split('\n')[0]);
});

t.test('a cut that is found from the quotes just before it ends a row', async (t) => {
  const random = new Random(5);
  const fields = ['a', '5" nail', '""', '"a"', '"a,\n"', '"\n""x""\n"', '"a""\n,b"', '"a\r"'];
  const rows = Array.from({ length: 50_000 }, () => `${random.pick(fields)},${random.pick(fields)}\n`);
  t.ok(await cutsAt('x,y\n', rows, 'csv', {}, 997), 'at every target that is tried');
});
