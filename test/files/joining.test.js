// Commands that open their input and write their own files, split as they were typed.
import { gzipSync } from 'node:zlib';
import tap from 'tap';
import { repeat } from '../support/records.js';
import { awaitVerdicts, lines, seq, test } from '../support/sandbox.js';
import { assertLikeSerial, assertSeveralWorks } from './like-serial.js';

awaitVerdicts();
tap.jobs = 2;

const f = seq(3000);
const perl = (code) => ['--', 'perl', '-e', code];

/** A name, the command, and a script that first makes further files. */
const SPLIT = [
  ['a path in the code', perl('open I, "f"; open O, ">out"; print O "n$_" while <I>')],
  ['an absolute path, and a link', ['-c', 'cat "$PWD/link" | rev'], 'ln -s f link'],
  ['a redirection of stdin and of stdout', ['-c', 'rev <f >out']],
  ['a file operand of a known command', ['--', 'grep', '7', 'f']],
  [
    'the name that grep and awk print',
    ['-c', `grep -H 7 f | awk '{print}'; awk '{print FILENAME, $0 >"out"}' f`],
  ],
  ['a header that tail drops', ['-c', 'tail -n +2 f | rev']],
  ['a header that awk treats apart', ['--', 'awk', 'NR == 1 {print "h" >"out"; next} {print >"out"}', 'f']],
  ['train and test files', ['--', 'awk', '{print >($1 % 5 ? "train" : "test")}']],
  ["sed's w", ['--', 'sed', '-n', '-e', '/7/w sevens', '-e', '/8/p', 'f']],
  ['a temporary name', ['-c', 't=$(mktemp ./out.XXXXXX); rev >$t; mv $t out'], 'echo old >out'],
  ['a temporary name in TMPDIR', ['-c', 't=$(mktemp); rev >$t; chmod 640 $t; mv $t out']],
  ['a fixed name in TMPDIR', ['-c', 'rev >$TMPDIR/part; cat $TMPDIR/part; rm $TMPDIR/part']],
  ['a FIFO in TMPDIR', ['-c', 'p=$(mktemp -u); mkfifo $p; rev $p & cat >$p; wait; rm $p']],
  ['rows appended to a data file', ['-c', 'rev >>rows'], 'echo old >rows'],
  ['a header for a new file', ['-c', '[ -s rows ] || echo head >>rows; rev >>rows']],
  ['no header for an old one', ['-c', '[ -s rows ] || echo head >>rows; rev >>rows'], 'echo old >rows'],
  ['a directory of its own', ['-c', 'set -e; mkdir work; rev >work/a; cat work/a; rm -r work']],
  ['a directory that stays', ['-c', 'set -e; mkdir -m 750 made; mkdir made/empty; rev >made/a']],
  ['a directory made anew', ['-c', 'rm -rf d; mkdir d; rev >d/a'], 'mkdir d; echo old | tee d/a >d/b'],
  ['a pattern that finds a new file', ['-c', 'rev >a.tmp; for x in *.tmp; do mv $x $x.done; done; true']],
  [
    'a pattern that misses a removed one',
    ['-c', 'rm d/old; rev >d/new; for x in d/*; do rev $x >$x.rev; done'],
    'mkdir d; echo old >d/old',
  ],
  ['a listing of all that is there', ['--range-size', '2k', '-c', 'rev >d/out; ls -A d'], 'mkdir d'],
  ['a directory that is not empty', ['-c', 'rev >out; rmdir d 2>/dev/null || true'], 'mkdir d; touch d/a'],
  ['an old directory that it enters', ['-c', 'rm -r d; mkdir d; cd d; rev >out'], 'mkdir d'],
  ['a link to a new file', ['-c', 'rev >out; cat link'], 'echo old >out; ln -s out link'],
  ['a copy with its attributes', ['-c', 'rev >a; ls -l a >/dev/null && cp -p a b']],
  ['a move into a directory', ['-c', 'rev >out; mv out link/'], 'mkdir d; ln -s d link'],
  ['a move of a new directory into an old one', ['-c', 'mkdir new; rev >new/out; mv new d'], 'mkdir d'],
  ['a move that spares an old file', ['-c', 'rev >new; mv -n new out'], 'echo old >out'],
  ["a copy with the input's mode", ['-c', 'cp f copy'], 'chmod 600 f'],
  ['a folder that is named like a cache', ['-c', 'rev | tee .cache/out'], 'mkdir .cache'],
  ['a lock', ['-c', 'exec 9>lock; flock -n 9 || exit 0; sleep 0.1; rev']],
  ['a lock on a file that is there', ['-c', 'flock -n lock sh -c "sleep 0.1; rev" || exit 0'], 'touch lock'],
  ['a flag at the end', ['-c', 'rev >out; touch done; echo finished']],
  ['a header and a trailer on stdout', ['-c', 'echo "BEGIN;"; rev; echo "COMMIT;"']],
  ['a trailer with no newline', ['-c', 'rev; printf "</root>"']],
  ['a trailer before serial stages', ['-c', 'sh -c "rev; echo end" | tail -n 3']],
  ['a header and a trailer in a file', ['-c', '{ echo "<a>"; rev; echo "</a>"; } >out.xml']],
  ['the same in a packed file', ['-c', '{ echo "<a>"; rev; echo "</a>"; } | gzip >out.xml.gz']],
  ['a packed file', ['-c', 'rev | gzip >out.gz']],
  ['a process that outlasts the shell', ['-c', 'tee >(sleep 0.05; rev >copy; true) | cat']],
  ['a file that serial stages read', ['-c', 'tee copy | tac | cat - copy']],
  ['a umask', ['-c', 'umask 077; mkdir d; rev >d/out; umask 0; echo a >open']],
  [
    'an old mode, and a new one',
    ['-c', 'rev | tee kept >set; chmod 755 set'],
    'touch set kept; chmod 600 kept',
  ],
  [
    'a hard link and a symbolic one',
    ['-c', 'rev | tee hard >soft'],
    'echo a | tee a >b; ln a hard; ln -s b soft',
  ],
  ['a link that a rename replaces', ['-c', 'rev >t; mv t soft'], 'echo a >a; ln -s a soft'],
  ['a count beside a file', ['--merge', 'sum', '-c', 'tee copy <f | wc -l']],
];

for (const [name, command, setUp] of SPLIT)
  test(`${name} is split`, { f }, async (t, box) => {
    if (setUp) await box.sh(setUp);
    assertSeveralWorks(t, await assertLikeSerial(t, box, ['f', '-j', '3', ...command]));
  });

test('a file for each key, also for keys that no sample has', { f: seq(20_000) }, async (t, box) => {
  const code = `mkdir "by"; while (<STDIN>) { $key = $_ % 400;
    unless ($out{$key}) { open $out{$key}, ">by/key-$key.txt"; print {$out{$key}} "head\\n" }
    print {$out{$key}} $_ }`;
  assertSeveralWorks(t, await assertLikeSerial(t, box, ['f', '-j', '3', ...perl(code)]));
  t.equal(box.list('by').length, 400, 'every key has its file');
});

test('a file for each record', { f: seq(2000) }, async (t, box) => {
  const code = 'mkdir "each"; while (<STDIN>) { chomp; open O, ">each/$_.json"; print O "[$_]" }';
  assertSeveralWorks(t, await assertLikeSerial(t, box, ['f', '-j', '3', ...perl(code)]));
});

test(
  'rejects that only rare records make',
  { f: `${seq(2000)}bad one\n${seq(2000)}bad two\n` },
  async (t, box) => {
    const code =
      'while (<STDIN>) { /bad/ ? push @bad, $_ : print } if (@bad) { open O, ">rejects"; print O @bad }';
    box.write('job.pl', code);
    assertSeveralWorks(t, await assertLikeSerial(t, box, ['f', '-j', '3', '--', 'perl', 'job.pl']));
  },
);

for (const [extension, pack, unpack] of [
  ['gz', 'gzip', 'zcat'],
  ['gz', 'bgzip', 'bgzip -dc'],
  ['zst', 'zstd -q', 'zstd -dc'],
  ['xz', 'xz', 'xzcat'],
  ['bz2', 'bzip2', 'bzcat'],
])
  test(`a work is packed as its input is, by ${pack}`, { f }, async (t, box) => {
    await box.sh(`${pack} <f >in.${extension}`);
    const name = `in.${extension}`;
    assertSeveralWorks(t, await assertLikeSerial(t, box, [name, '-j', '3', '-c', `${unpack} ${name} | rev`]));
  });

test(
  'a reader that stops after the first gzip member gets all',
  { 'f.gz': gzipSync(seq(400_000)) },
  async (t, box) => {
    const code =
      'import sys, zlib; sys.stdout.buffer.write(zlib.decompressobj(31).decompress(open("f.gz", "rb").read()))';
    assertSeveralWorks(t, await assertLikeSerial(t, box, ['f.gz', '-j', '2', '--', 'python3', '-c', code]));
  },
);

test('a command that reads its stdin finds the real input by its path', { f }, async (t, box) => {
  const command = ['-c', 'last=$(tail -n 1 f); sed "s/$/ of $last/"'];
  await box.write('job.sh', command[1]);
  assertSeveralWorks(t, await assertLikeSerial(t, box, ['f', '-j', '3', '--', 'sh', 'job.sh']));
});

test('a log is joined in order, with lines from every work', { f }, async (t, box) => {
  const run = await box.run(['f', '-j', '3', '-c', 'echo "from $GANGSAW_START" >>job.log; rev']);
  const starts = run.all('work-done').map(({ start }) => start);
  assertSeveralWorks(t, run);
  t.same(
    lines(box.read('job.log')),
    starts.sort((a, b) => a - b).map((start) => `from ${start}`),
    'the log',
  );
});

const LOGGING = `import logging, sys
logging.basicConfig(filename='job.log', level='INFO', format='%(asctime)s %(message)s')
logging.info('started')
for line in sys.stdin:
    if line == sys.argv[2] + '\\n': sys.exit(3)
    if line.rstrip() in sys.argv[1].split(): logging.info('met %s', line.rstrip())
    print(line, end='')
logging.info('done')`;

for (const [what, met, failsAt] of [
  ['lines from every work', '777 1777 2777', ''],
  ['lines from one', '1777', ''],
  ['no other line', '', ''],
  ['a failure', '777', '2777'],
])
  test(`a log starts and ends once, with ${what}`, { g: seq(3000) }, async (t, box) => {
    const args = ['g', '-j', '3', '--', 'python3', '-c', LOGGING, met, failsAt];
    assertSeveralWorks(t, await assertLikeSerial(t, box, args, { mask: /^\S+ \S+,\d+/gm }));
  });

test('several inputs append in their order, under one header', { f, g: f }, async (t, box) => {
  const run = await box.run([
    'f',
    'g',
    '-j',
    '4',
    '-o',
    'out',
    '-c',
    '[ -s rows ] || echo head >>rows; cat >>rows',
  ]);
  t.equal(run.status, 0, 'the status');
  t.ok(box.read('rows') === `head\n${f}${f}`, 'the rows');
});

test('{in} has one name in every work', { f }, async (t, box) => {
  const run = await box.run(['f', '-j', '3', '--', 'awk', '{print FILENAME, $0}', '{in}']);
  assertSeveralWorks(t, run);
  t.ok(run.stdout === repeat(3000, (index) => `f ${index + 1}\n`), "it is the input's own");
  const twice = await box.run(['f', '-j', '3', '-c', 'grep 7 {in} >{out:sevens}; grep -v 7 {in} >{out}']);
  assertSeveralWorks(t, twice);
  t.equal(lines(twice.stdout).length + lines(box.read('sevens')).length, 3000, 'a script may name it twice');
});

test('what a command makes beside {in} stays out of sight', { f }, async (t, box) => {
  box.write('job.sh', 'rev "$1" >"$1.rev"; rm "$1"; cat "$1.rev"');
  const run = await box.run(['f', '-j', '3', '--', 'sh', 'job.sh', '{in}']);
  assertSeveralWorks(t, run);
  t.equal(run.stdout, (await box.sh('rev f')).stdout, 'the output');
  t.same(box.list(), ['f', 'job.sh'], 'the files');
});

test('an {out:FILE} has its trailer once', { f }, async (t, box) => {
  const run = await box.run(['f', '-j', '3', '-c', '{ cat; echo end; } >{out:copy}']);
  assertSeveralWorks(t, run);
  t.ok(box.read('copy') === `${f}end\n`, 'the file');
});

test('--dry-run lists each file, and writes none', { f }, async (t, box) => {
  box.write(
    'job.sh',
    `rm -f stale; date >>run.log; touch done; mkdir by; awk '{print >("by/" $1 % 50 ".txt")}' f
    { echo head; cat f; echo end; } >out`,
  );
  box.write('stale', '');
  const { stdout } = await box.run(['f', '--dry-run', '-j', '2', '--', 'sh', 'job.sh']);
  for (const line of [
    'f: each work finds its own range there',
    'stale: removed at the end',
    'run.log: joined in order and unchecked, as a log',
    'done: kept once, if all the works that write it agree',
    'out: joined in order, with its first 1 line and its last 1 line once',
    'by/*.txt: each is joined in order',
  ])
    t.match(stdout, `\n  ${line}\n`, line);
  t.same(box.list(), ['f', 'job.sh', 'stale'], 'the files');
});

test('a sum may stand beside a file that is larger than any sum', {}, async (t, box) => {
  await box.sh('seq 5000000 >big');
  const run = await box.sh("gangsaw big --range-size 20M --merge sum -c 'tee copy | wc -l' && cmp big copy");
  t.same([run.status, run.stdout], [0, '5000000\n'], run.stderr);
});
