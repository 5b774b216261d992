import t from 'tap';
import { DirectiveLines, parsePlainDirective } from '../../dist/lib/src/protocol/directives.js';
import { parseJsonDirective } from '../../dist/lib/src/protocol/json-directive.js';

function linesOf(text, chunkBytes) {
  const bytes = Buffer.from(text);
  const reader = new DirectiveLines();
  const lines = [];
  for (let start = 0; start < bytes.length; start += chunkBytes)
    lines.push(...reader.push(bytes.subarray(start, start + chunkBytes)));
  return [...lines, ...reader.end()];
}

t.test('lines are the same however their bytes arrive', async (t) => {
  const expected = [
    { number: 1, text: 'é' },
    { number: 3, text: '4' },
    { number: 4, text: 'last' },
  ];
  for (const chunkBytes of [1, 2, 3, 100])
    t.same(linesOf('\uFEFFé\r\n \n4\nlast', chunkBytes), expected, `in chunks of ${chunkBytes}`);
});

t.test('a line that is too long is reported once, and the next is read', async (t) => {
  const lines = linesOf(`${'x'.repeat(200_000)}\nf\n`, 4096);
  t.same(lines, [{ number: 1 }, { number: 2, text: 'f' }], 'the lines');
  t.match(parsePlainDirective(lines[0].text), { kind: 'bad', error: /64 KiB/ }, 'the long one');
});

t.test('a plain line is a worker count or a path', async (t) => {
  t.has(parsePlainDirective(' 8 '), { kind: 'workers', workers: 8 }, 'digits');
  t.has(parsePlainDirective(' 8 b'), { kind: 'job', path: ' 8 b' }, 'a path keeps its spaces');
  t.match(parsePlainDirective('0'), { kind: 'bad', error: /1 to 1024/ }, 'no workers');
  t.match(parsePlainDirective('a\0b'), { kind: 'bad', error: /NUL/ }, 'a NUL');
});

t.test('a JSON line is checked, and its error names the cause', async (t) => {
  t.has(parseJsonDirective('{"path":"f","id":0}'), { kind: 'job', path: 'f', id: 0 }, 'a job');
  t.same(parseJsonDirective('{"cancel":0}'), { kind: 'cancel', id: 0 }, 'a cancel');
  t.same(parseJsonDirective('{"workers":2}'), { kind: 'workers', workers: 2 }, 'a worker count');
  for (const [text, error] of [
    ['{"pth":"f"}', 'unknown key "pth"'],
    ['{"path":1}', '"path" must be a string'],
    ['{"workers":2,"id":1}', '"path" is missing'],
    ['{"cancel":1,"path":"f"}', '"cancel" must stand alone'],
    ['{"workers":1.5}', 'the worker count must be'],
    ['{"path"', 'broken JSON'],
  ])
    t.match(parseJsonDirective(text), { kind: 'bad', error }, text);
});
