import assert from 'node:assert/strict';
import { closeSync, openSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { Input } from '../dist/lib/src/input/input.js';
import { pairProducer } from '../dist/lib/src/input/sources/pair-producer.js';
import { PiecedSource } from '../dist/lib/src/input/sources/pieced-source.js';
import { DIRECTORY, MiB, generated, log, quotedCsv } from './inputs.js';
import { median, race } from './measure.js';
import { figure, times } from './print.js';

const ROUNDS = 5;

const jsonArray = (size) =>
  generated(
    `array-${size}.json`,
    size,
    (random, number) => {
      const item = { id: number, name: `item "${random.int(1, 99_999)}"`, tags: ['a', 'b'], at: { x: 1.5 } };
      return `${number === 0 ? '[' : ''}${JSON.stringify(item)},`;
    },
    Infinity,
  );
/** No quote in it follows text, so no stretch of it can be skipped. */
const emptyQuotesCsv = (size) =>
  generated(`empty-quotes-${size}.csv`, size, (_, number) => `${number},"",some text,""\n`);
const escapedCsv = (size) =>
  generated(
    `escaped-${size}.csv`,
    size,
    (random, number) => `${number},${random.int(1, 99)}\\" nail,two\\\nlines\\, of text\n`,
  );
const oneGroupCsv = (size) =>
  generated(
    `one-group-${size}.csv`,
    size,
    (random, number) =>
      `${number},key,"item ${random.int(1, 99_999)}, in one line of text",2026-01-01T00:00:00Z,${random.int(1, 900)},EUR\n`,
  );
/** `nameOf` names the reads by their numbers. */
const reads = (name, size, nameOf) =>
  generated(
    `${name}-${size}.fq`,
    size,
    (_, number) => `@${nameOf(number)}\n${'ACGTA'.repeat(30)}\n+\n${'FFFF:'.repeat(30)}\n`,
  );

async function withSources(names, body) {
  const paths = names.map((name) => join(DIRECTORY, name));
  const pieces = paths.map((path) => ({ fd: openSync(path, 'r'), position: 0, length: statSync(path).size }));
  try {
    return await body(...pieces.map((piece) => new PiecedSource([piece])));
  } finally {
    for (const { fd } of pieces) closeSync(fd);
  }
}

/** `scan` reads through the files, and gives how many bytes that was. */
async function megabytesPerSecond(names, scan) {
  const rates = [];
  for (let round = 0; round < ROUNDS; round++) {
    const before = process.cpuUsage();
    const bytes = await withSources(names, scan);
    const { user, system } = process.cpuUsage(before);
    rates.push(bytes / (user + system));
  }
  return median(rates);
}

/** Cuts near the end. `ending` is what the bytes before a right cut end in. */
const cutAtEnd = (format, ending) => async (source) => {
  const { cutter } = await Input.read(source, format, {}, true);
  const cut = await cutter.next(0, source.size - 1000);
  assert.match((await source.read(Buffer.alloc(20), cut - 20)).toString(), ending);
  return cut;
};

/** Looks for the first cut, where there is none before the end. */
const findNoCut = (format, settings) => async (source) => {
  const { cutter, header } = await Input.read(source, format, settings, true);
  assert.equal(await cutter.next(0, header.length + 1), source.size);
  return source.size;
};

async function countReads(source) {
  const input = await Input.read(source, 'fastq', {}, true);
  assert.ok(input.format.grouping.matesBy);
  assert.equal(await input.cutAfter(0, 2 ** 40), source.size);
  return source.size;
}

async function interleave(...sources) {
  const files = sources.map((source) => ({ name: 'reads', source }));
  let bytes = 0;
  for await (const chunk of pairProducer(files, async () => ({ name: 'fastq', settings: {} })).chunks)
    bytes += chunk.length;
  assert.equal(bytes, sources[0].size + sources[1].size);
  return bytes;
}

export const RECORD_ROWS = {
  async scans(size = 128 * MiB) {
    const mates = [1, 2].map((mate) => reads(`mate-${mate}`, size / 2, (number) => `read${number}/${mate}`));
    const interleaved = reads('interleaved', size, (number) => `read${number >> 1}/${1 + (number % 2)}`);
    const scans = [
      ['a JSON array', [jsonArray(size)], cutAtEnd('json', /\}\},$/)],
      ['CSV with no stretch to skip', [emptyQuotesCsv(size)], cutAtEnd('csv', /""\n$/)],
      ['CSV with escapes', [escapedCsv(size)], cutAtEnd('csv', /text\n$/)],
      ['--group-by, in one group', [oneGroupCsv(size)], findNoCut('csv', { groupBy: 2 })],
      ['--record-start ^\\s, in one record', [log(size)], findNoCut('lines', { recordStart: '^\\s' })],
      ['--record-start FATAL, in one record', [log(size)], findNoCut('lines', { recordStart: 'FATAL' })],
      ['--batch on interleaved FASTQ', [interleaved], countReads],
      ['--paired FASTQ', mates, interleave],
    ];
    console.log(
      `\nthe scans for boundaries, ${size / MiB} MiB each: MB for a second of CPU, reading included`,
    );
    for (const [title, names, scan] of scans)
      figure(title, await megabytesPerSecond(names, scan), { atLeast: 400, digits: 0 });
  },

  'csv-grep'(size = 1e9) {
    const file = quotedCsv(size);
    const seconds = race({
      lines: `gangsaw -j2 --format lines ${file} -- grep -c billing >out`,
      csv: `gangsaw -j2 ${file} -- grep -c billing >out`,
    });
    times(`grep -c, ${size / 1e9} GB of CSV with a quoted field in each row`, seconds);
    figure('over the same under --format lines', seconds.csv / seconds.lines, { atMost: 1.4 });
  },
};
