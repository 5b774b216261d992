import { seq, test, until } from '../support/sandbox.js';

const FILES = { f: seq(300), 'retry.sh': 'grep -vFf "$1"; ! mkdir failed 2>/dev/null' };
const WITHOUT_SEVENS = seq(300).replace(/.*7.*\n/g, '');
const FILL_FIFO = 'rm -f p; mkfifo p; echo 7 >p &';

test('every attempt reads all of a pipe that the command names', FILES, async (t, box) => {
  for (const line of [
    'gangsaw f -- grep -vFf <(echo 7)',
    'gangsaw f -- grep -vF --file=<(sleep 0.1; echo 7)',
    'gangsaw f -- grep -vFf /dev/fd/5 5< <(echo 7)',
    'gangsaw f -- awk -f <(echo "!/7/")',
    'gangsaw f -- sh retry.sh <(echo 7)',
    `gangsaw f -- bash -c 'grep -vFf "$1"' bash <(echo 7)`,
    `${FILL_FIFO} gangsaw f -- grep -vFfp`,
    `${FILL_FIFO} gangsaw f -c 'cat | grep -vFf p'`,
    `${FILL_FIFO} gangsaw f -c 'read x <p; grep -v $x'`,
    `${FILL_FIFO} PATTERNS=p gangsaw f -c 'grep -vFf "$PATTERNS"'`,
    `gangsaw f -c 'read x <&3; grep -vF "\${x:-zz}"' 3< <(echo 7)`,
    `echo 7 >seven; gangsaw f -c 'read -ru 3 x; grep -vF "\${x:-zz}"' 3<seven`,
    `printf '1\n7\n' >two; { read x <&30; gangsaw f -c 'read x <&30; grep -vF $x'; } 30<two`,
    `gangsaw f -- sh -c 'grep -vF "$(cat /dev/fd/30)"' 30< <(echo 7)`,
    `gangsaw f -c 'grep -vFf <(cat /dev/fd/3)' 3< <(echo 7)`,
    `gangsaw f -c 'n=$(echo x); awk "BEGIN { getline $n <\\"/dev/fd/3\\" } !index(\\$0, x)"' 3< <(echo 7)`,
    `${FILL_FIFO} gangsaw f -c 'grep -vFf "$PWD/p"'`,
    `${FILL_FIFO} HOME=$PWD gangsaw f -c 'grep -vFf ~/p'`,
    `${FILL_FIFO} gangsaw f -c 'x=p; grep -vFf $x'`,
    `${FILL_FIFO} echo 'grep -vFf p' >job.sh; gangsaw f -- sh job.sh`,
    `${FILL_FIFO} printf '#!/bin/bash\ngrep -vFf p\n' >job; chmod +x job; gangsaw f -- ./job`,
    'rm -f p; mkfifo p; (sleep 0.5; echo 7 >p) & gangsaw f -- sh retry.sh p',
    `${FILL_FIFO} P=p gangsaw f -c 'P=\${P:-other}; grep -vFf $P'`,
    `${FILL_FIFO} gangsaw f --merge 'grep -vFf p' -- cat`,
    `${FILL_FIFO} gangsaw mapreduce f --map 'grep -vFf p' --reduce cat | sort -n`,
  ])
    t.equal((await box.sh(line)).stdout, WITHOUT_SEVENS, line);
  const twoJobs = await box.sh('gangsaw f f -- grep -vFf <(echo 7)');
  t.equal(twoJobs.stdout, WITHOUT_SEVENS.repeat(2), 'so does every job');
});

test('a pipe that is written to, or only named like a pattern, is left alone', FILES, async (t, box) => {
  await box.sh('mkfifo 7 out');
  t.equal((await box.run(['f', '--', 'grep', '-v', '7'])).stdout, WITHOUT_SEVENS, 'a pattern');
  const substituted = await box.sh('gangsaw -j1 f -- dd status=none of=>(wc -l)');
  t.equal(substituted.stdout, '300\n', 'an output by >( )');
  const named = await box.sh("wc -l <out & gangsaw -j1 f -c 'cat >out'; wait");
  t.equal(named.stdout, '300\n', 'a FIFO that is redirected to');
  const late = await box.sh(`(sleep 0.5; wc -l <out) & gangsaw -j1 f -- sh -c 'cat >$1' sh out; wait`);
  t.equal(late.stdout, '300\n', 'a FIFO whose reader comes late');
});

test('a script is not read from here when env runs it elsewhere', FILES, async (t, box) => {
  box.write('job.sh', 'cat /dev/fd/3 -');
  box.write('sub/job.sh', 'grep -v 7');
  const run = await box.sh('gangsaw f -- env -iC sub sh job.sh 3< <(echo 7)');
  t.equal(run.stdout, WITHOUT_SEVENS);
});

test('a resume needs the same bytes from the pipe', FILES, async (t, box) => {
  const run = (pattern) =>
    box.sh(
      `gangsaw f -j1 --range-size 400 --retries 0 -o out --resume --merge concat -- ` +
        `sh -c 'grep -vFf $1; [ -e go -o $GANGSAW_START = 0 ]' sh <(echo ${pattern})`,
    );
  t.equal((await run(7)).status, 1, 'the first run stops half way');
  box.write('go', '');
  t.match(await run(8), { status: 2, stderr: /read from pipes differs/ }, 'other bytes are refused');
  t.equal((await run(7)).status, 0, 'the same bytes are taken');
  t.equal(box.read('out'), WITHOUT_SEVENS);
});

test('a signal ends the wait for a FIFO that nobody fills', FILES, async (t, box) => {
  await box.sh('mkfifo p');
  const run = box.start(['f', '--', 'grep', '-f', 'p']);
  await until(() => run.all('job-started').length > 0);
  run.child.kill('SIGTERM');
  t.equal((await run.ended).signal, 'SIGTERM');
});

test('a pipe that one argument names twice is one copy', { f: 'a\nb\n' }, async (t, box) => {
  const program = 'BEGIN { getline x <"/dev/fd/3"; close("/dev/fd/3") } $0 == x';
  const run = await box.sh(`gangsaw f -- awk '${program}' 3< <(echo a)`);
  t.equal(run.stdout, 'a\n');
});
