// The table vouches only for the program that it means, and a merge imitates only the one that is there.
import { chmodSync } from 'node:fs';
import { TOOL_SETS, useTools } from '../support/other-tools.js';
import { GANGSAW, awaitVerdicts, bytes, lines, seq, test } from '../support/sandbox.js';

awaitVerdicts();

/** Not by way of the sandbox's launcher, whose sh would drop exported functions. */
const RUN = `'${process.execPath}' '${GANGSAW}'`;
const BACKWARDS = '#!/bin/sh\nexec tac $(for word; do [ ! -f "$word" ] || echo "$word"; done)\n';
const FILES = { f: seq(3000) };

function writeProgram(box, name, text) {
  chmodSync(box.write(name, text), 0o755);
}

/** Compares with the serial run. `form` is what follows gangsaw's options, and `before` is run first. */
async function isSerial(t, box, form, { before = '', env } = {}) {
  const typed = form.replace(/^-- /, '').replace(/^-c/, 'bash -c');
  const serial = await box.sh(`${before} cat f | ${typed}`, { env });
  const run = await box.sh(`${before} ${RUN} -j3 f --events 3 ${form}`, { env });
  t.equal(run.status, serial.status, `${before} ${form}: status`);
  t.ok(run.raw.equals(serial.raw), `${before} ${form}: the serial run's output`);
  return run;
}

test("a user's own program is not taken for the table's", FILES, async (t, box) => {
  for (const name of ['rev', 'own/rev', 'own/cut', 'own/sort', 'own/wc', 'own/head'])
    writeProgram(box, name, BACKWARDS);
  writeProgram(box, 'wrappers/nice', '#!/bin/sh\n"$@" | tac\n');
  await box.sh('mkdir copied linked; cp /usr/bin/tac copied/cat; ln -s /usr/bin/tac linked/rev');
  for (const form of lines(String.raw`
    -- ./rev
    -- copied/cat
    -- linked/rev
    -- wrappers/nice rev
    -- env PATH=own:/usr/bin rev
    -- env -C own ./rev
    -- env PATH=own:/usr/bin sh -c rev
    -c 'PATH=own:$PATH rev'
    -c 'export PATH="$PWD/own:$PATH"; cut -c1-2'
    -c 'cd own && ./rev'
    -c 'PATH=$(pwd)/own:$PATH rev'`))
    await isSerial(t, box, form.trim());
  const named = await box.run(['-j3', 'f', '--', './rev', '{in}']);
  t.equal(named.all('work-done').length, 1, 'with a placeholder');
  for (const form of ['-- rev', '-- nice rev', '-- sort', '-- wc -l', "-c 'grep 1 | head -5'"])
    await isSerial(t, box, form, { before: 'PATH=$PWD/own:$PATH;' });
});

test('a shell function is not taken for the program of its name', FILES, async (t, box) => {
  await isSerial(t, box, '-c rev', { before: 'rev() { tac; }; export -f rev;' });
  box.write('start-up', 'rev() { tac; }\n');
  await isSerial(t, box, '-c rev', { env: { BASH_ENV: box.path('start-up') } });
  box.write('f', seq(3000).replace('1500', '15\0'));
  await isSerial(t, box, "-c 'grep() { cat; }; grep 1'");
});

test('egrep is judged by the grep that it runs, and rg by its options file', FILES, async (t, box) => {
  writeProgram(box, 'own/grep', BACKWARDS);
  await isSerial(t, box, '-- egrep 1', { before: 'PATH=$PWD/own:$PATH;' });
  box.write('options', '--line-number\n');
  await isSerial(t, box, '-- rg 1', { env: { RIPGREP_CONFIG_PATH: box.path('options') } });
});

test("the tools that gangsaw adds to a script are not the user's", FILES, async (t, box) => {
  for (const name of ['own/cat', 'own/cut']) writeProgram(box, name, BACKWARDS);
  for (const script of ['tail -n +2', 'nl', String.raw`tr -s "0\n" | rev`])
    await isSerial(t, box, `-c 'PATH=own:$PATH; ${script}'`);
});

test('a shell with an empty environment gives the serial output', FILES, async (t, box) => {
  for (const script of ['grep -n 7', 'cut -c1 | sort | uniq -c'])
    await isSerial(t, box, `-- env -i sh -c '${script}'`);
});

test('the real tool is split with no trial, wherever it is installed', FILES, async (t, box) => {
  await box.sh('mkdir -p conda/bin; cp /usr/bin/{cut,sort,uniq,grep} conda/bin');
  box.write('start-up', 'helper() { :; }\n');
  const script = 'grep 1 | cut -c1 | sort | uniq -c';
  const cases = {
    'on PATH': [script, { PATH: `${box.path('conda/bin')}:${box.env.PATH}` }],
    "on the script's PATH": [`cd conda; PATH=bin:$PATH; ${script}`, {}],
    'after a start-up file': [script, { BASH_ENV: box.path('start-up') }],
  };
  for (const [name, [text, env]] of Object.entries(cases)) {
    const { stdout } = await box.run(['f', '--dry-run', '-c', text], { env });
    const places = lines(stdout).map((line) => /by itself|merged|once|split/.exec(line)?.[0]);
    t.same(places, ['split', 'by itself', 'by itself', 'merged', 'merged'], name);
  }
});

const WORDS = seq(3000).replace(/(\d)\n/g, (_, digit) => ` ${'aB'[digit % 2]}\n${digit === '0' ? '\n' : ''}`);

for (const set of TOOL_SETS) {
  test(`with ${set}'s tools, each merge gives what they give`, { f: WORDS }, async (t, box) => {
    useTools(box, set);
    for (const script of lines(String.raw`
      cut -d" " -f2 | sort | uniq -c | sort -rn
      sort -n
      sort -u
      cut -c1 | uniq -c
      nl
      cat -n
      grep -n 7
      wc
      cut -c2 | head -3`))
      await isSerial(t, box, `-c '${script.trim()}'`);
    const cut = await isSerial(t, box, '-- cut -c2');
    t.equal(cut.all('work-done').length, 3, 'a line-by-line tool is still split');
  });

  test(`map/reduce runs with ${set}'s tools`, { f: WORDS }, async (t, box) => {
    useTools(box, set);
    const serial = await box.sh('cut -d" " -f2 f | LC_ALL=C sort | uniq -c');
    const scripts = await box.run(['mapreduce', '-j3', 'f', '--map', 'cut -d" " -f2', '--reduce', 'uniq -c']);
    t.equal(scripts.stdout, serial.stdout, 'scripts');
    const module = await box.run(['mapreduce', '-j3', 'f', '--module', 'word-count']);
    t.match(module.stdout, /^a\t1500$/m, 'a module');
  });
}

test("BSD's padding of counts is kept", { f: WORDS }, async (t, box) => {
  writeProgram(box, 'bsd/uniq', '#!/bin/sh\n/usr/bin/uniq "$@" | sed "s/^   //"\n');
  await isSerial(t, box, "-c 'cut -c1 | sort | uniq -c'", { before: 'PATH=$PWD/bsd:$PATH;' });
});

const WITH_NUL = { f: bytes(seq(30_000).replace('\n15000\n', '\n15\0\n')) };

test("busybox's grep goes on after a NUL", WITH_NUL, async (t, box) => {
  await isSerial(t, box, '-- busybox grep 7');
  useTools(box, 'busybox', ['grep']);
  const run = await isSerial(t, box, "-c 'grep 7'");
  t.ok(run.all('work-done').length > 1, 'it is still split');
});

test("a grep of unknown origin that turns out to be GNU's ends the output at a NUL", {}, async (t, box) => {
  // The NUL lies between the places that a trial samples.
  box.write('f', seq(300_000).replace('\n43210\n', '\n43\0\n'));
  writeProgram(box, 'own/grep', '#!/bin/sh\nexec /usr/bin/grep "$@"\n');
  for (const before of ['PATH=own:$PATH', '. /dev/null;']) {
    const run = await box.run(['-j3', 'f', '-c', `${before} grep 7`]);
    t.equal(run.status, 0, `${before}: status`);
    t.notMatch(run.stdout, /^43217$|^299997$/m, `${before}: no line from after the NUL`);
    const silent = await box.run(['-j3', 'f', '-c', `${before} grep -x '.\\?.\\?7\\|2....7'`]);
    t.notMatch(silent.stdout, /^299997$/m, `${before}: nor where that work has no later match`);
  }
});
