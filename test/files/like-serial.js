// Compares all that a job leaves with what the serial run leaves: stdout, the status, and every file.
import { lstatSync, readFileSync, readdirSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';

const quoted = (word) => `'${word.replaceAll("'", `'\\''`)}'`;
const isGzip = (bytes) => bytes[0] === 0x1f && bytes[1] === 0x8b;

/** Each entry's mode, its number of links and its text, by its path. `mask` hides what tells the time. */
export function filesIn(directory, mask = /$^/g) {
  const describe = (name) => {
    const path = join(directory, name);
    const stats = lstatSync(path);
    if (stats.isSymbolicLink()) return `-> ${readlinkSync(path)}`;
    if (!stats.isFile()) return stats.mode.toString(8);
    const bytes = readFileSync(path);
    const text = (isGzip(bytes) ? gunzipSync(bytes) : bytes).toString('latin1').replace(mask, '');
    return `${stats.mode.toString(8)} ${stats.nlink} ${isGzip(bytes) ? 'gzip' : 'plain'}\n${text}`;
  };
  return new Map(readdirSync(directory, { recursive: true }).map((name) => [name, describe(name)]));
}

/** The paths at which two such listings differ. */
export function differingFiles(one, other) {
  return [...new Set([...one.keys(), ...other.keys()])].filter((name) => one.get(name) !== other.get(name));
}

/** Runs `cat INPUT | COMMAND`, and then puts the directory back as it was. */
export function serialRun(box, input, [form, ...words], mask) {
  const script = form === '-c' ? words[0] : words.map(quoted).join(' ');
  return undoneRun(box, () => box.sh(`cat ${input} | bash -c ${quoted(script)}`), mask);
}

async function undoneRun(box, start, mask) {
  await box.sh('cp -a . ../before');
  const { status, stdout } = await start();
  const files = filesIn(box.dir, mask);
  await box.sh('find . -mindepth 1 -delete; cp -a ../before/. .; rm -r ../before');
  return { status, stdout, files };
}

/** `args` are gangsaw's, and begin with the input, or with `--paired` and two. */
export async function assertLikeSerial(t, box, args, { mask, start } = {}) {
  const commandAt = args.findIndex((arg) => arg === '-c' || arg === '--');
  const input = args.find((arg) => arg !== '--paired');
  const serial = await serialRun(box, input, args.slice(commandAt), mask);
  const assertSame = (name, { status, stdout, stderr = '' }, files) => {
    t.equal(status, serial.status, `${name}: the status (${stderr})`);
    t.ok(stdout.replace(mask ?? /$^/g, '') === serial.stdout.replace(mask ?? /$^/g, ''), `${name}: stdout`);
    t.same(differingFiles(files, serial.files), [], `${name}: the files`);
  };
  const name = args.slice(commandAt + 1).join(' ');
  // What is tested in works must hold for a lead too.
  if (!start && process.env.GANGSAW_LEAD === '0') {
    const led = await undoneRun(box, () => box.run(args, { env: { GANGSAW_LEAD: '' } }), mask);
    assertSame(`${name}, with a lead`, led, led.files);
  }
  const run = await (start ? start(args) : box.run(args));
  assertSame(name, run, filesIn(box.dir, mask));
  return run;
}

export function assertSeveralWorks(t, run) {
  t.ok(run.all('work-done').length > 1, `it runs in several works (${run.stderr})`);
  t.same(run.all('fell-back'), [], 'and stays so');
}
