import t from 'tap';
import { ReplyDecoder, parseWorkLine, workLine } from '../../dist/lib/src/protocol/frames.js';

/** The control replies in these chunks, and all their data joined. */
function decode(...chunks) {
  const decoder = new ReplyDecoder();
  const replies = chunks.flatMap((chunk) => [...decoder.decode(Buffer.from(chunk))]);
  const data = Buffer.concat(replies.flatMap(({ bytes }) => bytes ?? [])).toString();
  return { controls: replies.filter(({ kind }) => kind !== 'data'), data };
}

t.test('replies are the same wherever a read ends', async (t) => {
  const bytes = Buffer.from('ready\r\ndata 5\ndone\ndata 0\ndone\nfail né\n');
  const controls = [{ kind: 'ready' }, { kind: 'done' }, { kind: 'fail', reason: 'né' }];
  for (let cut = 0; cut <= bytes.length; cut++)
    t.same(
      decode(bytes.subarray(0, cut), bytes.subarray(cut)),
      { controls, data: 'done\n' },
      `cut at ${cut}`,
    );
});

t.test('stray output is known without waiting for its newline', async (t) => {
  t.match(
    decode('Loading...').controls,
    [{ kind: 'stray', detail: /"Loading\.\.\."/ }],
    'a progress message',
  );
  t.match(decode('data -1\n').controls, [{ kind: 'stray' }], 'a negative length');
  t.match(decode('fail ', 'x'.repeat(70_000)).controls, [{ kind: 'stray' }], 'a reason that never ends');
});

t.test('only a shipped worker may send a report', async (t) => {
  const bytes = Buffer.from('report 2\n{}fail x\n');
  t.match(decode(bytes).controls[0], { kind: 'stray' }, "from a user's worker");
  const decoder = new ReplyDecoder(true);
  const kinds = [...bytes].flatMap((byte) => [...decoder.decode(Buffer.of(byte))]).map(({ kind }) => kind);
  t.same(kinds, ['report', 'report', 'fail'], 'from a shipped one, a byte at a time');
});

t.test('a work line is one line, whatever the path', async (t) => {
  const info = { path: 'a\nb', start: 3, attempt: 1, headerBytes: 0 };
  const [line] = workLine(12, info).toString().split('\n');
  t.same(parseWorkLine(line), { length: 12, info }, 'it reads back');
  t.throws(() => parseWorkLine('work x {}'), /not a work line/, 'another line is refused');
});
