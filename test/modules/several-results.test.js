import { test } from '../support/sandbox.js';

const WORDS = {
  'array.mjs': 'export default (r) => [...r.split(" ").filter(Boolean), undefined];',
  'promise.mjs': 'export default async (r) => r.split(" ").filter(Boolean);',
  'yields.mjs': 'export default function* (r) { yield* r.split(" ").filter(Boolean); }',
  'awaits.mjs': 'export default async function* (r) { yield* await r.split(" ").filter(Boolean); }',
  'list.py': 'def process(r): return [*r.split(), None]',
  'expression.py': 'def process(r): return (word for word in r.split())',
  'yields.py': 'def process(r, path): yield from r.split()',
  'awaits.py': `import asyncio
async def process(r):
    for word in r.split():
        yield await asyncio.sleep(0, word)`,
  'batch.py': 'def process_batch(rs): return [r.split() for r in rs]',
  'batch-awaits.py': 'async def process_batch(rs):\n    for r in rs:\n        yield r.split()',
};

test('a list or a generator gives a line for each item', { ...WORDS, f: 'a b\n\nc\n' }, async (t, box) => {
  for (const name of Object.keys(WORDS))
    t.equal((await box.run(['f', '-j1', '--module', name])).stdout, 'a\nb\nc\n', name);
});

test('a row may give several rows, under one header', { 't.csv': 'n,m\n0,a\n2,b\n1,c\n' }, async (t, box) => {
  const rows = '[{"m": row["m"], "i": i} for i in range(int(row["n"]))]';
  box.write('list.py', `def process_row(row): return ${rows}`);
  box.write('yields.py', `def process_row(row): yield from ${rows}`);
  box.write('batch.py', `def process_rows(rows): return [${rows} for row in rows]`);
  for (const name of ['list.py', 'yields.py', 'batch.py']) {
    for (const size of ['1', '1k']) {
      const run = await box.run(['t.csv', '-j1', '--range-size', size, '--module', name]);
      t.equal(run.stdout, 'm,i\nb,0\nb,1\nc,0\n', `${name} in works of ${size}`);
    }
  }
});

test('a record that fails midway gives none of its results', { f: 'a\nb\nc\n' }, async (t, box) => {
  const modules = {
    'throws.mjs': 'export default async function* (r) { yield r; if (r === "b") throw new Error("no"); }',
    'nested.mjs': 'export default (r) => [r, r === "b" ? [r] : undefined];',
    'raises.py': 'async def process(r):\n    yield r\n    assert r != "b"',
    'nested.py': 'def process(r): return [r, [r] if r == "b" else None]',
  };
  for (const [name, source] of Object.entries(modules)) {
    box.write(name, source);
    const run = await box.run(['f', '-j1', '--range-size', '1k', '--module', name, '--rejects', 'bad']);
    t.equal(run.stdout, 'a\nc\n', `${name}: the output`);
    t.equal(box.read('bad'), 'b\n', `${name}: the rejects`);
  }
});
