// The serial run starts at once, and what it does is held until it is known what becomes of it.
import { createSocket } from 'node:dgram';
import { createServer } from 'node:net';
import tap from 'tap';
import { assertLikeSerial, assertSeveralWorks } from '../files/like-serial.js';
import { kill, lines, seq, test, until } from '../support/sandbox.js';

tap.jobs = 2;

const f = seq(2000);
/** 4 MB, in lines of 1,000 bytes. */
const wide = seq(4000).replace(/.+/g, (number) => number.padStart(999));
const perl = (code) => ['--', 'perl', '-e', code];
/** Only a lead or an unconfined run has all of `f`, and that waits until it is ended or let go on. */
const WAIT = 'select undef, undef, undef, 0.02 until -e "go"';
const leadsOf = (run) => run.all('work-failed').filter(({ cause }) => cause === 'the lead was replaced');

test('a job that cannot be split has run once', { f }, async (t, box) => {
  box.write('job.sh', 'tac');
  const run = await assertLikeSerial(t, box, ['f', '--', 'sh', 'job.sh']);
  t.same(run.all('work-done').length, 1, 'it is one work');
  t.same(leadsOf(run), [], 'which has run once');
});

test(
  'its files are those of the serial run',
  { f, old: 'old\n', rows: 'a row\n', stale: '' },
  async (t, box) => {
    const script = `mkdir -p d/e; rev f >d/e/rev; wc -l <f >>rows; sort f >t; mv t old; rm stale; gzip <f >f.gz
    chmod 700 d/e/rev; cat d/e/rev rows old | cksum; ls . d`;
    box.write('job.sh', script);
    const run = await assertLikeSerial(t, box, ['f', '--', 'sh', 'job.sh']);
    t.same(leadsOf(run), [], 'the command has run once');
  },
);

for (const [what, script] of [
  ['makes a link', 'ln -s f link'],
  ['moves one of your files', 'mv old new'],
  ['changes a file in place', 'printf X | dd of=old conv=notrunc 2>/dev/null'],
  ['enters a directory that it has made', 'mkdir d; cd d; pwd >here; cd ..'],
  ['fails', 'exit 3'],
  ['goes through a directory that it has made', 'mkdir d; cat d/../old'],
])
  test(`a lead that ${what} starts again, and repeats nothing`, { f, old: 'old\n' }, async (t, box) => {
    box.write('job.sh', `echo row >>rows; echo said >&2; cat; ${script}`);
    const run = await assertLikeSerial(t, box, ['f', '--', 'sh', 'job.sh']);
    t.equal(leadsOf(run).length, 1, 'the lead is replaced');
    t.same(
      lines(run.stderr).filter((line) => !line.startsWith('gangsaw')),
      ['said'],
      'stderr',
    );
  });

test('a lead that crashes leaves its files', { f, 'job.sh': 'tac >out; kill -SEGV $$' }, async (t, box) => {
  await box.run(['f', '--', 'sh', 'job.sh']);
  t.equal(box.read('out')?.length, f.length);
});

test("a lead's files have their sizes and their times", { f }, async (t, box) => {
  box.write('job.sh', 'cat >>z; stat -c %s z; sleep 0.05; echo done >a');
  const run = await box.sh('truncate -s 20000000 z; gangsaw f -- sh job.sh; [ a -nt z ] && echo newer');
  t.equal(run.stdout, `${20_000_000 + f.length}\nnewer\n`);
});

test('a lead reaches no server', { f }, async (t, box) => {
  let calls = 0;
  const server = createServer((socket) => socket.end(`call ${++calls}\n`));
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  t.teardown(() => server.close());
  box.write('job.sh', `echo row >>rows; cat </dev/tcp/127.0.0.1/${server.address().port}; wc -l`);
  const run = await box.run(['f', '--', 'bash', 'job.sh']);
  t.equal(run.stdout, 'call 1\n2000\n', 'the output');
  t.equal(box.read('rows'), 'row\n', 'the file');
  t.notMatch(run.stderr, /job\.sh/, 'the command has seen no refusal');
});

test('nor does it send a datagram', { f }, async (t, box) => {
  const received = [];
  const socket = createSocket('udp4').on('message', (message) => received.push(String(message)));
  await new Promise((resolve) => socket.bind(0, '127.0.0.1', resolve));
  t.teardown(() => socket.close());
  const { port } = socket.address();
  const sends = `socket.socket(type=socket.SOCK_DGRAM).sendmsg([b'sent'], [], 0, ('127.0.0.1', ${port}))`;
  await box.run(['f', '--', 'python3', '-c', `import os, socket; ${sends}; os.symlink('f', 'link')`]);
  socket.send('last', port, '127.0.0.1');
  await until(() => received.includes('last'));
  t.same(received, ['sent', 'last']);
});

test('nor does it read a FIFO, or signal another process', { f }, async (t, box) => {
  box.write('fifo.sh', 'echo row >>rows; cat pipe; ln -s f link');
  const fifo = await box.sh('mkfifo pipe; echo once >pipe & gangsaw f -- sh fifo.sh');
  t.equal(fifo.stdout, 'once\n', "the FIFO's bytes");
  box.write('kill.sh', 'kill -USR1 $1; sleep 0.1; ln -s f other');
  const signal = await box.sh(
    'trap "echo signalled" USR1; gangsaw f -- sh kill.sh $$ & until wait; do :; done',
  );
  t.equal(signal.stdout, 'signalled\n', 'the signals');
});

test('nor does it use a descriptor that it inherits', { f }, async (t, box) => {
  box.write('job.sh', 'read -r word <&5; echo $word >&20; cat >/dev/null; ln -s f link');
  await box.sh('gangsaw f -- bash job.sh 5< <(echo once) 20>>told');
  t.equal(box.read('told'), 'once\n', 'what it has read and written');
  box.write('both.sh', 'echo note >&20; cat >/dev/null');
  await box.sh('gangsaw f -- bash both.sh 20<>both');
  t.equal(box.read('both'), 'note\n', 'what it has written to one that it could read too');
});

test('a lead can gain no privileges, so it leaves that to the serial run', { f }, async (t, box) => {
  const gangsaw = box.openCopy();
  await box.sh('cp /usr/bin/id root-id; chmod u+s root-id; echo "./root-id -u; cat >/dev/null" >job.sh');
  const as = (command) => box.sh(`${box.asAnotherUser(54_321)} ${command}`);
  t.equal((await as(`${gangsaw} f -- sh job.sh`)).stdout, (await as('sh job.sh <f')).stdout, 'in a script');
  t.equal((await as(`${gangsaw} f -- ./root-id -u`)).stdout, (await as('./root-id -u')).stdout, 'by itself');
});

test('a lead that reads as it goes becomes the first work', { wide }, async (t, box) => {
  // Only the lead is slow, and only until another work has begun.
  const slow = `$| = 1; while (<STDIN>) { print;
    select undef, undef, undef, 0.1 if $. > 2500 && !$ENV{GANGSAW_START} && !/^ *1$/ && $. == $_ && !-e "go" }`;
  box.write('job.pl', slow);
  const run = box.start(['wide', '--', 'perl', 'job.pl']);
  await until(() => run.all('work-started').length > 1, 'a second work', 120_000);
  box.write('go', '');
  await run.finish();
  t.ok(run.stdout === wide, 'the output');
  assertSeveralWorks(t, run);
  t.same(leadsOf(run), [], 'no record has run twice');
});

for (const input of ['cat wide | gangsaw -', 'gzip wide; gangsaw wide.gz'])
  test(`a stream that has all arrived is split: ${input}`, { wide }, async (t, box) => {
    // The lead alone is slow, until another work has told it so by way of a cache.
    box.write(
      'job.pl',
      `$| = 1; $flag = "$ENV{XDG_CACHE_HOME}/split"; open FLAG, ">$flag" if $ENV{GANGSAW_START};
      while (<STDIN>) { print; select undef, undef, undef, 0.1 if $. > 200 && $. == $_ && !-e $flag }`,
    );
    const env = { XDG_CACHE_HOME: box.root + '/bin' };
    const run = await box.sh(`${input} -j2 --events events -- timeout 200 perl job.pl`, { env });
    t.ok(run.stdout === wide, 'the output');
    t.ok(box.read('events').match(/"work-done"/g).length > 1, 'it runs in several works');
  });

test("a slow stream's lines are printed while it goes on", { 'job.sh': 'rev' }, async (t, box) => {
  const run = box.start(['-', '--', 'sh', 'job.sh']);
  run.send('ab\ncd\nef\ngh\n');
  await until(() => run.stdout === 'ba\ndc\nfe\nhg\n', 'the first lines');
  await run.finish('ij\n');
  t.match(run, { status: 0, stdout: 'ba\ndc\nfe\nhg\nji\n' });
});

const APPENDS = `open ROWS, ">>rows"; print ROWS @all = <STDIN>; close ROWS; ${WAIT} ; print @all`.replace(
  'until -e',
  'until @all != 2000 || $all[1999] != 2000 || -e',
);

test('a lead with files is dropped for the works, and its rows are added once', { f }, async (t, box) => {
  box.write('job.pl', APPENDS);
  const run = await box.run(['f', '-j8', '--', 'perl', 'job.pl']);
  t.ok(run.stdout === f, 'the output');
  t.ok(box.read('rows') === f, 'the file');
  t.equal(leadsOf(run).length, 1, 'the lead is replaced');
  assertSeveralWorks(t, run);
});

test('a killed lead is run again, and its rows are added once', { f }, async (t, box) => {
  box.write('job.pl', `open ROWS, ">>rows"; print ROWS <STDIN>; close ROWS; warn "waits\\n"; ${WAIT}`);
  const run = box.start(['f', '--', 'perl', 'job.pl']);
  await until(() => run.stderr.includes('waits'));
  t.equal(box.read('rows'), undefined, 'the file while the lead runs');
  kill(run.running[0].pid);
  await until(() => run.all('work-failed').length > 0);
  box.write('go', '');
  await run.finish();
  t.equal(run.status, 0, 'the status');
  t.ok(box.read('rows') === f, 'the file');
});

test('a lead that stays one work lets its files be seen', { f }, async (t, box) => {
  box.write(
    'job.pl',
    `@all = <STDIN>; open N, ">count"; print N 0 + @all; close N; if (@all == 2000) { ${WAIT} }`,
  );
  const run = box.start(['f', '--', 'perl', 'job.pl']);
  await until(() => box.read('count') === '2000', 'the file', 120_000);
  box.write('go', '');
  await run.finish();
  t.match(run, { status: 0, stderr: /running as one work: what the command writes to count differs/ });
});

test('under a journal, a lead appends nothing', { f }, async (t, box) => {
  const run = await box.run([
    'f',
    '-o',
    'out',
    ...perl('open ROWS, ">>rows"; print ROWS and print while <STDIN>'),
  ]);
  t.ok(box.read('out') === f && box.read('rows') === f, 'the outputs');
  assertSeveralWorks(t, run);
});

test('GANGSAW_LEAD=0 waits for the verdict', { f }, async (t, box) => {
  assertSeveralWorks(t, await box.run(['f', ...perl('print while <STDIN>')], { env: { GANGSAW_LEAD: '0' } }));
});
