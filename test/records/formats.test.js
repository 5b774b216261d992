import t from 'tap';
import {
  FORMAT_NAMES,
  descriptorNamed,
  descriptorOf,
  formatNameOf,
  possibleFormats,
  terminatorOf,
} from '../../dist/lib/src/records/formats.js';
import { isUtf16 } from '../../dist/lib/src/records/utf16.js';

const TABLE = 'id,name\n1,a\n2,b\n3,c\n';
const settle = (name, settings = {}, sample = '') =>
  descriptorNamed(name).settle(settings, Buffer.from(sample));

function recognise(text, hasFileName) {
  const sample = Buffer.from(text);
  return possibleFormats(sample, hasFileName).find(({ recognition }) => recognition.isCertain(sample))?.name;
}

t.test('the options name a format, and else the extension', async (t) => {
  for (const [path, options, expected] of [
    ['a.csv', {}, 'csv'],
    ['a.b.TSV.GZ', {}, 'tsv'],
    ['a.fq.bz2', {}, 'fastq'],
    ['a.fna.zst', {}, 'fasta'],
    ['csv', {}, 'lines'],
    ['csv.gz', {}, 'lines'],
    ['a.csv/b', {}, 'lines'],
    ['a.csv.bak', {}, 'lines'],
    ['a.csv', { format: 'bytes' }, 'bytes'],
    ['a.csv', { delimiter: ';' }, 'lines'],
    ['a.fq', { linesPerRecord: 4 }, 'lines'],
    ['a.txt', { separator: ':' }, 'csv'],
    ['a.tsv', { separator: ':' }, 'tsv'],
  ])
    t.equal(formatNameOf(path, options), expected, `${path} with ${JSON.stringify(options)}`);
});

t.test('a format is recognised by its start only where there is no doubt', async (t) => {
  t.equal(recognise('>a\nACGTACGTACGT\n', true), 'fasta', 'FASTA');
  t.equal(recognise('> quoted mail\nhello there\n', true), undefined, 'a quotation');
  t.equal(recognise('@r\nACGT\n+\nIIII\n', true), 'fastq', 'FASTQ');
  t.equal(recognise('@HD\tVN:1.6\n@SQ\tSN:a\n', true), 'sam', 'a SAM header');
  t.equal(recognise(TABLE, false), 'csv', 'a table on stdin');
  t.equal(recognise(TABLE.replaceAll(',', '\t'), false), 'csv', 'a table with tabs');
  t.equal(recognise(TABLE, true), undefined, 'a table in a named file');
  t.equal(recognise('id,name\n1,a\n2,b\n', false), undefined, 'too few rows');
  t.equal(recognise(TABLE.replace('name', 'id'), false), undefined, 'a repeated name');
  t.equal(recognise(`${TABLE}4,d,e\n`, false), undefined, 'a wider row');
});

t.test('a settled format leads back to its own rules', async (t) => {
  for (const name of FORMAT_NAMES) {
    const shipped = JSON.parse(JSON.stringify(settle(name)));
    t.equal(descriptorOf(shipped).content, descriptorNamed(name).content, name);
  }
});

t.test('settings decide the terminator, and whether a scan may start anywhere', async (t) => {
  const startsAnywhere = (format) => descriptorOf(format).isSelfSynchronizing(format);
  t.ok(startsAnywhere(settle('lines', { delimiter: '\0' })), 'a delimiter of one byte');
  t.notOk(startsAnywhere(settle('lines', { delimiter: 'é' })), 'one character of two bytes');
  t.notOk(startsAnywhere(settle('lines', { linesPerRecord: 2 })), 'pairs of lines');
  t.notOk(startsAnywhere(settle('tsv')), 'TSV');
  t.equal(terminatorOf(settle('lines', { delimiter: 'é' })), '\xc3\xa9', 'a terminator is bytes');
  t.equal(terminatorOf(settle('bytes')), '', 'raw bytes have none');
});

t.test("a CSV's separator and header come from its sample", async (t) => {
  const separatorsOf = (sample, settings) => settle('csv', settings, sample).separators;
  t.equal(separatorsOf('a;b\n1,5;2\n3;4\n'), ';', 'decimal commas');
  t.equal(separatorsOf('sep=|\na,b\n1,2\n'), '|', 'a sep= line');
  t.equal(separatorsOf('a,b;c\n1,2;3\n'), ',;', 'a tie');
  t.equal(separatorsOf('a\nb\n'), ',', 'one column');
  t.equal(separatorsOf(TABLE, { separator: ':' }), ':', 'the option');
  const headerOf = (sample, includesTitles) =>
    descriptorNamed('csv').countHeaderRecords(settle('csv', {}, sample), Buffer.from(sample), includesTitles);
  t.equal(headerOf(TABLE, true), 1, 'the names alone');
  t.equal(headerOf(`\n\n${TABLE}`, false), 3, 'empty rows above them');
  t.equal(headerOf(`Sales,\n# by,us\n${TABLE}`, true), 3, 'a padded title and a comment');
  t.equal(headerOf(`Sales,\n${TABLE}`, false), 1, 'a title that is not to be included');
});

t.test('UTF-16 is known with or without its mark', async (t) => {
  t.ok(isUtf16(Buffer.from('\uFEFFa', 'utf16le')), 'little-endian, with a mark');
  t.ok(isUtf16(Buffer.from('abcd', 'utf16le').swap16()), 'big-endian, with none');
  t.notOk(isUtf16(Buffer.from('a\0b\0')), 'too short to tell from NUL-delimited records');
  t.notOk(isUtf16(Buffer.alloc(8)), 'zeros');
  const numbers = Array.from({ length: 200 }, (_, number) => `${number}\0`);
  t.notOk(isUtf16(Buffer.from(numbers.join(''))), 'NUL-delimited records, of which the first are one byte');
  t.ok(isUtf16(Buffer.from(`name\n${'一二三四五六七八九十\n'.repeat(20)}`, 'utf16le')), 'Chinese');
});
