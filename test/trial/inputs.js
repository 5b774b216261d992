// Small inputs of the kinds that people's scripts read, the same on every run.
import { createHash } from 'node:crypto';

const CITIES = ['Oslo', 'Lima', 'Pune', 'Kyiv', 'Accra', 'Perth', 'Quito'];
const WORDS = 'The river runs past old mills, and Boats carried timber down to waiting ships.'.split(' ');

/** A number below `limit` that depends only on the row and on what it is for. */
function draw(row, purpose, limit) {
  return createHash('md5').update(`${purpose} ${row}`).digest().readUInt32LE() % limit;
}

const pick = (row, purpose, choices) => choices[draw(row, purpose, choices.length)];
const some = (count, item) => Array.from({ length: count }, (_, index) => item(index));
const bases = (row, count) => some(count, (index) => pick(row, index, 'ACGT')).join('');

export const rows = (count, line) => some(count, (row) => `${line(row)}\n`).join('');

function logLine(row) {
  const address = `10.0.${draw(row >> 2, 'net', 200)}.${draw(row >> 2, 'host', 200)}`;
  const status = draw(row, 'rare', 400) === 0 ? 503 : pick(row, 'status', [200, 200, 200, 304, 404]);
  const request = `"GET /page/${draw(row, 'page', 90)} HTTP/1.1"`;
  return `${address} - - [01/Mar/2024:10:00:00 +0000] ${request} ${status} ${draw(row, 'size', 9000)}`;
}

const person = (row) =>
  `${row},user${row},${draw(row, 'age', 90)},${pick(row, 'city', CITIES)},${draw(row, 'score', 99_999)}`;
const event = (row) =>
  JSON.stringify({
    user: `u${draw(row, 'user', 3000)}`,
    city: pick(row, 'city', CITIES),
    amount: draw(row, 'amount', 10_000) / 100,
  });
const sentence = (row) => some(2 + draw(row, 'length', 9), (index) => pick(row, index, WORDS)).join(' ');
const gene = (row) => `G${row}\tchr${1 + draw(row, 'chr', 5)}\t${draw(row, 'score', 1000)}`;

export const INPUTS = {
  'access.log': rows(4000, logLine),
  'people.csv': `id,name,age,city,score\n${rows(6000, person)}`,
  'events.jsonl': rows(4000, event),
  'book.txt': rows(4000, sentence),
  'genes.txt': `gene\tchrom\tscore\n${rows(8000, gene)}`,
  'contigs.fa': rows(600, (row) => `>contig${row}\n${bases(row, 30)}\n${bases(-row - 1, 1 + (row % 29))}`),
  'reads.fq': rows(1000, (row) => `@read${row}\n${bases(row, 30)}\n+\n${'IIF5:'.repeat(6)}`),
  'labels.txt': rows(4000, (row) => pick(row, 'label', ['yes', 'no', 'maybe'])),
  'countries.json': JSON.stringify({ Oslo: 'NO', Lima: 'PE', Pune: 'IN' }),
};
