import { chmodSync } from 'node:fs';
import { seq, splitTest as test } from '../support/sandbox.js';

/** A filter that is killed once, half way through printing. It first reads all, so no input is left unread. */
const DIES_ONCE = `#!/usr/bin/env perl
$| = 1;
@lines = <STDIN>;
if (mkdir 'died') { print @lines[0 .. 3]; kill 'KILL', $$ }
print @lines;
`;
const FILES = { f: seq(9), w: DIES_ONCE };

const POSIX_SCRIPTS = [
  '( ./w | cat )',
  '{ ./w | cat; }',
  'if true; then ./w | cat; fi',
  'if ./w | cat; then :; fi',
  'for once in 1; do ./w | cat; done',
  'for once in 1; do ./w; true; done',
  'case x in x) ./w | cat ;; esac',
  'copy() { ./w | cat; }; copy',
  'copy() { ./w; return 0; }; copy | cat',
  'echo "$(./w | cat)"',
  'echo "$(./w)"',
  'echo "`./w`"',
  'x=$(./w) || true; echo "$x"',
  'cat <<END\n$(./w)\nEND',
  '! ./w | cat; true',
  'set -e; ( ./w | cat ) | cat',
  '{ ./w | cat; } 2>/dev/null',
  'exec 3<&0; ./w <&3 & wait',
  "sh -c './w | cat' | cat",
  'W=./w; sh -c "$W | cat"',
  "flock lock bash -c './w | cat'",
  "exec 3<&0; echo x | xargs -I{} bash -c './w <&3 | cat'",
  'bash 3<&0 <<END\n./w <&3 | cat\nEND',
  "exec 3<&0; trap 'kill 0' INT; ./w <&3 >t & wait; cat t",
  'exec 3<&0; ./w <&3 | cat >t & wait $!; cat t',
  'exec 3<&0; ./w <&3 >t & wait $! || true; cat t',
  'echo "./w | cat" >lib.sh; . ./lib.sh',
  'text="./w | cat"; eval "$text"',
  'set -u; trap true EXIT; ./w | cat',
  'exec 3<&0; sleep 9 & ./w <&3 | cat; kill $!',
  'exec 3<&0 # never kill -9 this\n./w <&3 & wait',
  'timeout -k 5 60 ./w | cat',
  'exec 3<&0; find f -exec sh -c "exec ./w <&3" ";"',
  // The subshell that runs the loop is what dies.
  'while read x; do echo $x; [ $x != 5 ] || ! mkdir died 2>/dev/null || { cat >/dev/null; sh -c "kill -9 \\$PPID"; }; done | cat',
];
const BASH_SCRIPTS = [
  'exec 3<&0; cat <(./w <&3)',
  'mapfile all < <(./w); printf %s "${all[@]}"',
  './w | cat; [ ${PIPESTATUS[1]} = 0 ]',
  'copy() { ./w | cat; }; export -f copy; bash -c copy',
  'other() { :; }; copy() { ./w | cat; }; declare -f other >/dev/null; copy',
];

async function assertRetried(t, box, args, what) {
  await box.sh('rm -rf died');
  const run = await box.run(args);
  t.equal(run.stdout, seq(9), `${what}: the whole output`);
  t.match(run.stderr, /killed by SIGKILL; retrying/, `${what}: the cause`);
}

for (const [form, scripts] of [
  [['-c'], [...POSIX_SCRIPTS, ...BASH_SCRIPTS]],
  [['--', 'sh', '-c'], POSIX_SCRIPTS],
]) {
  test(
    `a command that is killed anywhere under ${form.join(' ')} fails the attempt`,
    FILES,
    async (t, box) => {
      chmodSync(box.path('w'), 0o755);
      for (const script of scripts) await assertRetried(t, box, ['-j1', 'f', ...form, script], script);
    },
  );
}

test('so does one in a script file, a mapper, or a flow', FILES, async (t, box) => {
  box.write('job.sh', '#!/usr/bin/env bash\nset -eu\n"$(dirname "${BASH_SOURCE[0]}")/$1" | cat\n');
  box.write('plain.sh', '#!/bin/sh -e\n./w | cat\n');
  box.write('a.flow', 'a:exec:{"command":"( ./w <f | cat )","retries":1}');
  for (const name of ['w', 'job.sh', 'plain.sh']) chmodSync(box.path(name), 0o755);
  for (const args of [
    ['-j1', 'f', '--', './job.sh', 'w'],
    ['-j1', 'f', '--', 'nice', 'bash', 'job.sh', 'w'],
    ['-j1', 'f', '-c', './plain.sh | cat'],
    ['mapreduce', '-j1', 'f', '--map', '( ./w | cat )', '--reduce', 'cat'],
    ['mapreduce', '-j1', 'f', '--map', 'cat', '--reduce', '( ./w | cat )'],
    ['flow', 'a.flow'],
  ])
    await assertRetried(t, box, args, args.join(' '));
  await box.sh('rm -r died');
  const merged = await box.run(['f', '--merge', '( ./w | cat )', '--', 'cat']);
  t.equal(merged.stdout, seq(9), 'a merge command: the whole output');
  t.ok(box.list().includes('died'), 'a merge command: it was killed once');
});

function writeScript(box, name, text) {
  chmodSync(box.write(name, Buffer.from(text, 'latin1')), 0o755);
}

test('so does one in a script file, however that is written', FILES, async (t, box) => {
  chmodSync(box.path('w'), 0o755);
  box.write('lib.sh', 'here=${BASH_SOURCE[0]}\n');
  for (const start of [
    '#!/bin/bash\n# for the caller, in BASH_SOURCE',
    '#!/bin/bash\n# caf\xe9',
    '#!/usr/bin/env -S bash -eu',
    '#!/bin/bash -',
    '#!/bin/bash --',
    '',
    '#!/bin/bash\nset -u\ndie() { echo "${FUNCNAME[1]}:${BASH_LINENO[0]}"; }',
    '#!/bin/bash\n. "$(dirname "$0")/lib.sh"',
    '#!/bin/bash\nset -u\ntrap true EXIT',
    '#!/bin/bash\nwhere() { caller; }',
    `#!/bin/bash\n# ${'long '.repeat(30_000)}`,
    '#!/usr/bin/env zsh',
  ]) {
    writeScript(box, 'j.sh', `${start}\n./w | cat\n`);
    await assertRetried(t, box, ['-j1', 'f', '--', './j.sh'], start);
  }
});

test('so does one in a script file, however that is called', FILES, async (t, box) => {
  chmodSync(box.path('w'), 0o755);
  writeScript(box, 'sub/j.sh', `#!/bin/bash\n(cd ${box.dir}; ./w | cat)\n`);
  box.env.HOME = box.dir;
  box.env.PATH += `:${box.path('sub')}`;
  for (const call of ['~/sub/j.sh', '$PWD/sub/j.sh', '(sub/j.sh)', 'cd sub && ./j.sh', 'set -e; j.sh'])
    await assertRetried(t, box, ['-j1', 'f', '-c', call], call);
  await assertRetried(t, box, ['-j1', 'f', '--', 'j.sh'], 'found on the PATH');
  for (const launched of [
    ['flock', 'lock', 'bash', '-c', './w | cat'],
    ['flock', 'lock', '-c', './w | cat'],
    ['flock', 'lock', 'sub/j.sh'],
    ['setsid', '-w', 'sub/j.sh'],
  ])
    await assertRetried(t, box, ['-j1', 'f', '--', ...launched], launched.join(' '));
});

test('the checks change the meaning of no script file', FILES, async (t, box) => {
  box.write('lib.sh', 'echo "${BASH_SOURCE[1]} ${BASH_SOURCE[-1]} ${FUNCNAME[1]}"\n');
  for (const text of [
    'source lib.sh',
    'a() { echo "$FUNCNAME ${FUNCNAME[1]} ${FUNCNAME[2]} ${BASH_SOURCE[1]} ${BASH_SOURCE[2]}"; }; b() { a; }; a; b',
    'a() { echo ${BASH_LINENO[0]} ${BASH_LINENO[1]}; }\na',
    'a() { echo ${FUNCNAME[*]}; caller; }; a',
    'echo caf\xe9 | od -c',
    'set -u; echo $nope',
    'set -eu; echo $nope',
    'a() { : ${1:?}; }; a',
    'set -u; trap "echo $?" EXIT; echo $nope',
    'set -u; no-such-command',
    'set -u; false; exit 127',
  ]) {
    writeScript(box, 'j.sh', `#!/bin/bash\n${text}\nstatus=$?; cat /dev/null | cat; exit $status\n`);
    const script = './j.sh; echo "status $?"';
    const run = await box.run(['-j1', 'f', '-c', script]);
    t.equal(run.stdout, (await box.sh(script)).stdout, text);
  }
  writeScript(box, 'j.sh', '#!/bin/bash\necho old | cat\n');
  const rewritten = await box.run(['-j1', 'f', '-c', 'sed s/old/new/ j.sh >t; cat t >j.sh; ./j.sh']);
  t.equal(rewritten.stdout, 'new\n', 'a file that the script has rewritten');
});

const POSIX_MEANINGS = [
  'set -e; main() { cd /nowhere; cat; }; main',
  'set -e; main() { cd /nowhere; cat; }; main | cat',
  'set -e; { false && true; ! true; false || true; }; cat',
  'set -e; main() { false && true; }; main; cat',
  'main() { false; echo $?; false; echo $? | cat; false; echo "$(echo $?; cat)"; }; main',
  'main() { (exit 3); echo $?; x=$(exit 4); echo $?; ls /nowhere | wc -l; sh -c "exit 255"; echo $?; }; main; cat',
  'trap "echo bye" EXIT; cat | cat; echo "$(true; cat /dev/null)"',
  'main() { x=1; y=$(expr $x + 1); true | x=5; echo $x $y $# "$1"; }; main "a b"; cat',
  'main() { yes | head -1; sleep 5 & kill $!; wait; }; main; cat',
  'main() ( cat <<END | tr a b\na $(echo a | tr a c) `echo \\`echo a\\``\nEND\n); main # done\ncat',
  'main() { x=$(\n# nothing\n); echo "$(case a in a) echo a | cat ;; esac)"; }; main; cat',
  'main() { echo $(( $(echo 1 | cat) + 1 )); cat | grep -q x && echo found; }; main',
  'rm -f go; x=$(until [ -e go ]; do sleep 0.01; done >/dev/null & echo started); touch go; cat; sleep 0.1',
  'cat | grep x && echo found',
  'set -e; cat | grep x',
  'set -e; true; grep x',
  'sleep 9 & p=$!; until [ "$(cat /proc/$p/comm)" = sleep ]; do :; done; env kill -9 $p; cat',
  'sh -c "echo \\$\\$ >pid" & p=$!; wait; [ $p = "$(cat pid)" ] && cat',
  'f() { return 130; }; f || true; cat',
  'timeout --preserve-status 0.05 sleep 9 || echo late; x=$(timeout -s KILL 0.05 sleep 9) || echo late',
  'for i in $(seq 30); do sleep 5 & kill -9 $!; done; cat',
  'cat; sleep 5 & p=$!; (sleep 0.1; kill -9 $p) & exec sleep 0.3',
  'signal=9; sleep 5 & sleep 0.1; kill -$signal $!; cat',
  `for i in 1 2 3 4; do timeout 0.15 ${process.execPath} -e "setInterval(() => 0, 99)" || true; done; cat`,
  'git --no-such-flag 2>/dev/null || true; cat',
  'echo Killed >&2; echo "bash: fork: Cannot allocate memory" >&2; echo "sh: 1: Cannot fork" >&2; cat | cat',
  'sleep 9 & until pkill -P $$ sleep; do :; done; wait; cat',
  'sh -c "trap \'\' TERM; exec sleep 9" & sleep 0.1; kill $!; kill -s KILL $!; wait; cat',
  '{ while :; do sleep 0.01; done; } & sleep 0.05; kill -9 $!; wait; cat',
  'timeout -k 0.05 0.2 sh -c "trap \'\' TERM; sleep 9 | cat" || echo late; cat',
  'PATH=$PWD:$PATH; echo \'"$@"\' >time; chmod +x time; time cat; time true | cat',
];
const BASH_MEANINGS = [
  'set -T; trap "echo back" RETURN; main() { cat | cat; echo "$(/bin/true)"; }; main',
  'cat; time',
  'cat; sleep 0.3 & jobs -r | grep -c sleep',
  'set -m; sleep 5 & p=$!; sleep 0.1; kill -9 -- -$p; cat',
  'mkdir -p dir; echo $_; cat',
  'set -e; copy() { cat; }; copy | grep x | cat',
  'set -eo pipefail; cat | grep x | cat',
  'main() { false | true; echo "${PIPESTATUS[@]}"; ls /nowhere; echo ${PIPESTATUS[0]}; }; main; cat',
  'main() { /bin/true a b; echo $_; }; main; cat',
  'set -E; trap "echo failed" ERR; main() { /bin/false; true | /bin/false; echo "$(/bin/false;)"; }; main; cat',
  'set -e; shopt -s lastpipe; main() { echo 5 | read x; echo $x; }; main; cat',
  'set -o pipefail; main() { false | cat; echo $?; echo "$(<f)"; }; main; cat',
  'true | true\nmain() {\ncat | cat\necho $LINENO\n}\nmain',
  'main() { cat | cat; }; bash -c "$(declare -f main); main"',
];

for (const [shell, scripts] of [
  ['bash', [...POSIX_MEANINGS, ...BASH_MEANINGS]],
  ['sh', POSIX_MEANINGS],
]) {
  test(`the checks change the meaning of no ${shell} script`, FILES, async (t, box) => {
    for (const script of scripts) {
      const serial = await box.sh(`cat f | ${shell} -c "$SCRIPT"`, { env: { SCRIPT: script } });
      // Under -c a failed top-level stage fails the attempt, and that is no part of this.
      const form = shell === 'bash' && !script.endsWith('main | cat') ? ['-c'] : ['--', shell, '-c'];
      const run = await box.run(['-j1', '--retries', '0', 'f', ...form, script]);
      t.equal(run.stdout, serial.stdout, `${script}: stdout`);
      t.equal(run.status, serial.status, `${script}: status`);
    }
  });
}

test('a script of any length runs', FILES, async (t, box) => {
  const script = `${'true | true\n'.repeat(2000)}echo "$0 $# é"; cat`;
  const run = await box.run(['-j1', 'f', '--', 'bash', '-c', script, 'name', 'argument']);
  t.equal(run.stdout, `name 1 é\n${seq(9)}`);
  t.equal((await box.run(['-j1', 'f', '-c', `${'true | true\n'.repeat(1300)}cat`])).stdout, seq(9));
});
