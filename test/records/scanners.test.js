import { spawnSync } from 'node:child_process';
import fc from 'fast-check';
import t from 'tap';
import { countNewlines } from '../../dist/lib/src/records/newlines.js';
import { PYTHON } from '../support/box.js';
import { agrees, chunkSizes, endsOf, textOf } from '../support/scanning.js';

const SEEDED = { seed: 1, numRuns: 400 };

t.test("CSV rows end where Python's csv module ends them", async (t) => {
  const cases = fc.sample(
    fc.tuple(
      textOf(['a', ',', ';', '"', '""', '\n', '\r\n', ' ', '\t']),
      fc.constantFrom(',', ';', '\t'),
      fc.boolean(),
      chunkSizes,
    ),
    { seed: 1, numRuns: 3000 },
  );
  const oracle = `import csv, io, json, sys
def ends(text, separator):
    stream = io.StringIO(text, newline="")
    return [stream.tell() for _ in csv.reader(iter(stream.readline, ""), delimiter=separator)]
print(json.dumps([ends(*case[:2]) for case in json.load(sys.stdin)]))`;
  const ends = JSON.parse(spawnSync(PYTHON, ['-c', oracle], { input: JSON.stringify(cases) }).stdout);
  t.same(
    cases.filter(
      ([text, separators, bom, sizes], index) =>
        !agrees(
          { kind: 'csv', separators },
          (bom ? '\xef\xbb\xbf' : '') + text,
          ends[index].map((end) => end + (bom ? 3 : 0)),
          sizes,
        ),
    ),
    [],
    'the cases in which they disagree',
  );
});

t.test('FASTQ records end where their writer ended them', async (t) => {
  const record = fc
    .tuple(textOf(['@', '+', 'I'], 9), fc.integer({ min: 1, max: 10 }), fc.constantFrom('\n', '\r\n'))
    .map(([quality, width, newline]) => {
      const wrap = (text) => (text.match(new RegExp(`.{1,${width}}`, 'g')) ?? ['']).join(newline);
      return ['@r', wrap('A'.repeat(quality.length)), '+', wrap(quality), ''].join(newline);
    });
  t.doesNotThrow(() =>
    fc.assert(
      fc.property(fc.array(record, { maxLength: 5 }), chunkSizes, (records, sizes) =>
        agrees({ kind: 'fastq' }, records.join(''), endsOf(records), sizes),
      ),
      SEEDED,
    ),
  );
});

t.test('FASTA records end where a regular expression ends them', async (t) => {
  t.doesNotThrow(() =>
    fc.assert(
      fc.property(textOf(['>', 'A', '\n']), chunkSizes, (text, sizes) =>
        agrees({ kind: 'fasta' }, text, endsOf(text.split(/(?<=\n)(?=>)/)), sizes),
      ),
      SEEDED,
    ),
  );
});

t.test('delimited records end where String.split ends them', async (t) => {
  const formats = fc.record({
    kind: fc.constant('delimited'),
    delimiter: fc.constantFrom('\n', '\0', 'aa', 'aba', '\n\n', 'aabaa'),
    perRecord: fc.integer({ min: 1, max: 3 }),
  });
  t.doesNotThrow(() =>
    fc.assert(
      fc.property(textOf(['a', 'a', 'b', '\n', '\0']), formats, chunkSizes, (text, format, sizes) => {
        const ends = endsOf(
          text
            .split(format.delimiter)
            .slice(0, -1)
            .map((part) => part + format.delimiter),
        );
        return agrees(
          format,
          text,
          ends.filter((_, index) => (index + 1) % format.perRecord === 0),
          sizes,
        );
      }),
      { ...SEEDED, numRuns: 2000 },
    ),
  );
});

t.test('newlines are counted at any alignment', async (t) => {
  t.doesNotThrow(() =>
    fc.assert(
      fc.property(
        textOf(['\n', '\x8a', '\x0b', '\0'], 2000),
        fc.nat(7),
        (text, skip) =>
          countNewlines(Buffer.from(text, 'latin1').subarray(skip)) ===
          text.slice(skip).split('\n').length - 1,
      ),
      SEEDED,
    ),
  );
  t.equal(countNewlines(Buffer.alloc(5000, '\n')), 5000, 'a long run of them');
  t.equal(countNewlines(Buffer.alloc(200_001, '\n')), 200_001, 'one that is counted by vectors');
  t.equal(
    countNewlines(Buffer.alloc(700_003, 'ab\x8a\n\x0bcd', 'latin1').subarray(5)),
    99_999,
    'among other bytes',
  );
});
