import { closeSync, existsSync, mkdirSync, openSync, renameSync, writeFileSync, writeSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execaSync } from 'execa';
import { Random } from '../test/support/random.js';

export const MiB = 2 ** 20;
/** Inputs are kept between runs. */
export const DIRECTORY = process.env.BENCH_DIR ?? join(tmpdir(), 'gangsaw-bench');
mkdirSync(DIRECTORY, { recursive: true });

const LEVELS = ['WARN', 'DEBUG', 'DEBUG', 'INFO', 'INFO', 'INFO', 'INFO'];
const PARTS = ['api', 'auth', 'billing', 'cache', 'db', 'mailer', 'search'];

/** Gives the name of a file or directory in DIRECTORY, which `make` writes if it is not there yet. */
export function input(name, make) {
  const path = join(DIRECTORY, name);
  if (existsSync(path)) return name;
  make(`${path}.new`);
  renameSync(`${path}.new`, path);
  // Or it would be written back during a measurement.
  execaSync('sync');
  return name;
}

/** Whole lines, up to a size. Past `freshBytes`, what was made is written again. */
export function generated(name, size, lineOf, freshBytes = 64 * MiB) {
  return input(name, (path) => {
    const [fd, random, blocks] = [openSync(path, 'w'), new Random(1), []];
    for (let [written, number, index] = [0, 0, 0]; written < size; index++) {
      let block = blocks[index % blocks.length];
      if (written < freshBytes) {
        let text = '';
        while (text.length < Math.min(MiB, size - written)) text += lineOf(random, number++);
        block = Buffer.from(text);
        if (size > freshBytes && freshBytes < Infinity) blocks.push(block);
      }
      written += writeSync(fd, block);
    }
    closeSync(fd);
  });
}

function logLine(random, number) {
  const level = random.chance(0.01) ? 'ERROR' : random.pick(LEVELS);
  return (
    `${new Date(1_767_225_600_000 + number * 7).toISOString()} ${level} ${random.pick(PARTS)} request=${random.int(0, 2 ** 32).toString(16)} ` +
    `path=/items/${random.int(1, 99_999)} status=${level === 'ERROR' ? 500 : 200} took=${random.int(1, 900)}ms\n`
  );
}

/** Words from a vocabulary of 50,000, with about the frequencies of real text. */
function proseLine(random) {
  const word = () =>
    (Math.floor(50_000 ** random.next()) * 397).toString(26).replace(/\d/g, (digit) => 'qrstuvwxyz'[digit]);
  return `${Array.from({ length: random.int(6, 16) }, word).join(' ')}\n`;
}

/** A web server's log, whose clients are 20,000 addresses of very different frequency. */
function accessLine(random) {
  return requestLine(random, Math.floor(20_000 ** random.next()));
}

function requestLine(random, client) {
  return (
    `10.${client % 251}.${client >> 8}.${client & 255} - - [01/Jan/2026:00:00:00 +0000] ` +
    `"GET /items/${random.int(1, 99_999)} HTTP/1.1" 200 ${random.int(100, 90_000)}\n`
  );
}

export const accessLog = (size) => generated(`access-${size}`, size, accessLine);
export const transfers = (size) =>
  generated(`transfers-${size}`, size, (random) => requestLine(random, random.int(1, 10_000)));
export const log = (size) => generated(`log-${size}`, size, logLine);
export const prose = (size) => generated(`prose-${size}`, size, proseLine);
export const distinctKeys = (size) =>
  generated(
    `keys-${size}`,
    size,
    (random, number) => `${random.int(0, 2 ** 32).toString(16)}-${number}-key\n`,
    Infinity,
  );
export const oneKey = (values) =>
  input(`one-key-${values}`, (path) => execaSync('sh', ['-c', `yes a | head -n ${values} >${path}`]));
export const quotedCsv = (size) =>
  generated(
    `quoted-${size}.csv`,
    size,
    (random, number) =>
      `${number},${random.pick(PARTS)},"item ${random.int(1, 99_999)}, in ${random.chance(0.01) ? '""two""\nlines' : 'one line'} of text",${random.int(1, 900)}\n`,
  );
/** Each line says how much work it is, and only the first 6% are any. */
export const skewed = (count) =>
  input(`skewed-${count}`, (path) =>
    writeFileSync(
      path,
      Array.from(
        { length: count },
        (_, index) =>
          `${index < 0.06 * count ? '3500' : '0000'} line ${String(index).padStart(8, '0')} of a file whose cost is all at its start\n`,
      ).join(''),
    ),
  );
export const packed = (name, extension = 'gz', packer = 'gzip') =>
  input(`${name}.${extension}`, (path) =>
    execaSync('sh', ['-c', `${packer} <${join(DIRECTORY, name)} >${path}`]),
  );

/** A directory of `count` equal parts of a file, cut at line ends. */
export const parts = (name, count) =>
  input(`${name}-in-${count}`, (path) => {
    mkdirSync(path, { recursive: true });
    execaSync('split', ['-d', '-a', '4', '-n', `l/${count}`, join(DIRECTORY, name), `${path}/`]);
  });
