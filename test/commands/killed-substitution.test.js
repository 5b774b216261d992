import { ONCE, seq, splitTest } from '../support/sandbox.js';

/** Kills the two subshells above it, the outer first, and then itself with its output half printed. */
const KILLER = `read -r line; echo "$line"
if ${ONCE}; then
  cat >/dev/null
  pids=; pid=$PPID
  while [ $pid != $1 ]; do pids="$pid $pids"; pid=$(cut -d' ' -f4 /proc/$pid/stat); done
  kill -9 $pids $$
fi
cat
`;

splitTest(
  'a substitution whose subshells are all killed is retried',
  { f: seq(50), KILLER },
  async (t, box) => {
    const run = await box.run(['-j1', 'f', '-c', 'echo "$(perl -e "exec qw(sh KILLER $$)" | cat)"']);
    t.equal(run.stdout, seq(50), 'output');
    t.equal(run.all('work-failed').length, 1, 'failed attempts');
  },
);
