/** What to type here, for each of GNU parallel's flags that has an answer. */
const ADVICE: readonly (readonly [flags: string, advice: string])[] = [
  ['-k --keep-order', 'leave it out: the output is always in order, unless you give --unordered'],
  ['--pipe --spreadstdin', 'give - as the FILE, as in: zcat big.gz | gangsaw - -- COMMAND'],
  ['--pipepart --pipe-part -a --arg-file', 'name the file first, as in: gangsaw FILE -- COMMAND'],
  ['--block --block-size --blocksize', 'leave it out, as works are sized by time, or give --range-size SIZE'],
  ['--recstart', 'give --record-start REGEX, or --format fasta or fastq'],
  ['--recend', 'give --delimiter STRING'],
  ['-N -n --max-args --max-replace-args', 'give --batch N for works of N records'],
  ['-L -l --max-lines', 'give --lines-per-record N'],
  ['--jobs -P --max-procs', 'give -j N'],
  ['--delay', 'give --rate, such as --rate 10/s'],
  [
    '--halt --halt-on-error',
    'leave it out: a range that keeps failing ends its job, unless you give --rejects FILE',
  ],
  ['--joblog', 'give --events FILE, and read it with gangsaw report; to resume, give -o FILE --resume'],
  ['--round-robin --round', 'give --module FILE or --persistent, which start a worker once'],
  ['--bar --eta', 'leave it out: progress is shown on a terminal, and elsewhere with --progress'],
  ['-u --ungroup --line-buffer --lb', 'give --unordered'],
  ['--cat --fifo', 'put {in} where the command takes a file'],
  ['--colsep -C', 'give --separator CHAR; under --each, {1} and {2} are then the columns'],
  ['--resume-failed --retry-failed', 'give -o FILE --resume, which runs what has failed or has not run'],
  ['-S --sshlogin --sshloginfile --slf', 'run gangsaw agent on each host, and give --cluster URL'],
  ['--memfree --memsuspend', 'leave it out: fewer workers run once some are killed for lack of memory'],
  ['--will-cite --citation --no-notice', 'leave it out'],
  ['-I', 'give --each, whose placeholder is {}'],
  ['-X -m --xargs', 'for many arguments in one command, give --batch N --split -- xargs COMMAND'],
];

/** For a word that is no flag of ours, such as `-k`, `-N100` or `--block=1M`. */
export function adviceOnParallelFlag(word: string): string | undefined {
  const name = word.startsWith('--') ? word.replace(/=.*/s, '') : word.slice(0, 2);
  const advice = ADVICE.find(([flags]) => flags.split(' ').includes(name))?.[1];
  return advice && `${name} is GNU parallel's; ${advice}`;
}

/** For parallel's `:::`, which would otherwise be taken for a file. */
export function adviceOnParallelOperands(operands: readonly string[]): string | undefined {
  const separator = operands.find((operand) => /^::::?\+?$/.test(operand));
  return (
    separator &&
    `${separator} is GNU parallel's; pipe the list in: printf '%s\\n' a b | gangsaw --each -- COMMAND`
  );
}
