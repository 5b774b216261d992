import { withoutProgressBars } from '../../dist/lib/src/cli/worker-bars.js';
import { seq, test, testWorker } from '../support/sandbox.js';

const BAR = ' 50%|##   | 1/2 [00:01<00:01,  1.00it/s]';

test('bars are left out, and messages are kept', {}, async (t) => {
  const cases = [
    ['plain [1:2, 3]\nand CRLF\r\n', 'plain [1:2, 3]\nand CRLF\r\n'],
    [`before\n\r  0%|  | 0/2 [00:00<?, ?it/s]\r${BAR}\nafter\n`, 'before\nafter\n'],
    ['\r0it [00:00, ?it/s]\r7it [00:01,  6.50it/s]\n', ''],
    [`\r${BAR}\r      \rwritten by tqdm\n`, 'written by tqdm\n'],
    [`\r${BAR}Traceback (most recent call last):\n`, 'Traceback (most recent call last):\n'],
    [`\r${BAR}\x1b[A\n`, ''],
    ['\rdone 1 of 2\rdone 2 of 2\n', ''],
    ['\rdone 1 of 2\rfailed at 2\n', 'failed at 2\n'],
  ];
  for (const [given, shown] of cases)
    t.equal(withoutProgressBars(Buffer.from(given)).toString(), shown, JSON.stringify(given));
});

test("tqdm's bars leave no lines on a terminal, and pass to a file", { f: seq(40) }, async (t, box) => {
  box.write(
    'job.py',
    `import sys
from tqdm import tqdm
for line in tqdm(sys.stdin.readlines()):
    if line == "7\\n": tqdm.write("seven", file=sys.stderr)
`,
  );
  const args = ['f', '-j', '2', '--merge', 'concat', '--', '/usr/bin/python3', 'job.py'];
  const shown = await box
    .spawn('python3', [testWorker('terminal.py'), '80', '[]', 'gangsaw', ...args])
    .finish();
  t.equal(shown.status, 0, 'the status');
  t.match(shown.stdout, 'seven\r\n', 'a message is shown');
  t.notMatch(shown.stdout, 'it/s', 'no bar is shown');
  t.match((await box.run(args)).stderr, /\r100%.*it\/s/, 'elsewhere stderr is as the workers wrote it');
});
