import { assertOutput } from '../support/cluster.js';

const quoted = (word) => `'${word.replaceAll("'", `'\\''`)}'`;

/** What `cat input | command` prints. The command is given as gangsaw takes it, after `-c` or `--`. */
export async function serialOutput(box, input, [form, ...words]) {
  const script = form === '-c' ? words[0] : words.map(quoted).join(' ');
  const { status, stdout, stderr } = await box.sh(`cat ${input} | { ${script}\n}`);
  if (status !== 0) throw new Error(`the serial run has failed: ${stderr}`);
  return stdout;
}

/** Runs a command with two workers, and asserts that it prints what the serial run does. */
export async function runLikeSerial(t, box, input, command, flags = []) {
  const expected = await serialOutput(box, input, command);
  const run = await box.run([input, '-j', '2', ...flags, ...command]);
  assertOutput(t, run, expected, run.status === 0 ? /^/ : /^$/);
  return run;
}

export const verdictsOf = (run) => run.all('trial-ended').map(({ verdict }) => verdict);

export function assertSplit(t, run) {
  const [trial] = run.all('trial-ended');
  t.equal(trial?.verdict, 'splits', `the trial lets it split: ${trial?.reason}`);
  t.ok(run.all('work-done').length > 1, 'it runs in several works');
  t.same(run.all('fell-back'), [], 'and stays so');
}

export function assertFellBack(t, run, notice = /the output depends on where the input is cut/) {
  t.equal(run.all('trial-ended').at(-1)?.verdict, 'splits', 'the trial has missed it');
  t.equal(run.all('fell-back').length, 1, 'the job falls back');
  t.match(run.stderr, /starting over as one work/, 'one line says so');
  t.match(run.stderr, notice, 'and why');
}

export function assertOneWork(t, run, notice = /one work/) {
  t.equal(run.all('work-done').length, 1, 'it runs as one work');
  t.match(run.stderr, notice, 'the notice says why');
}
