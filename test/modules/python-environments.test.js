import { execFileSync } from 'node:child_process';
import { rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { seq, test } from '../support/sandbox.js';

/** Makes `program` the sandbox's python3, and returns its version, such as 3.9. */
function usePython(box, program) {
  const script = 'import sys; print(sys.executable); print("%d.%d" % sys.version_info[:2])';
  const [path, version] = execFileSync(program, ['-c', script], { encoding: 'utf8' }).split('\n');
  rmSync(join(box.root, 'bin/python3'));
  symlinkSync(path, join(box.root, 'bin/python3'));
  return version;
}

async function assertCopies(t, box, module, env) {
  const run = await box.run(['f', '--module', module], { env });
  t.equal(run.stderr, '', `${module}: stderr`);
  t.equal(run.stdout, seq(3), `${module}: the output`);
}

const IMPORTING = {
  f: seq(3),
  'lib/beside.py': 'def same(text): return text\n',
  'lib/importing.py': 'import decimal\nfrom beside import same\ndef process(record): return same(record)\n',
};

test('a module runs under PYTHONSAFEPATH, and can import what lies beside it', IMPORTING, async (t, box) => {
  // The variable came with Python 3.11, which Debian 12 has.
  usePython(box, '/usr/bin/python3');
  const env = { PYTHONSAFEPATH: '1' };
  t.equal((await box.sh('python3 lib/importing.py', { env })).status, 1, 'this Python heeds the variable');
  await assertCopies(t, box, 'lib/importing.py', env);
});

const ASYNCHRONOUS = {
  f: seq(3),
  'semaphore.py': `import asyncio
limit = asyncio.Semaphore(1)
async def call(record):
    async with limit:
        await asyncio.sleep(0)
        return record
async def process(record):
    return (await asyncio.gather(call(record), call(record)))[1]
`,
  'connected.py': `import asyncio, socket
ours, theirs = socket.socketpair()
loop = asyncio.new_event_loop()
asyncio.set_event_loop(loop)
reader, writer = loop.run_until_complete(asyncio.open_connection(sock=ours))
async def process(record):
    theirs.send(record.encode())
    return (await reader.read(99)).decode()
`,
  'ran.py': `import asyncio
asyncio.run(asyncio.sleep(0))
async def process(record): return record
`,
  'closed.py': `import asyncio
asyncio.set_event_loop(asyncio.new_event_loop())
asyncio.get_event_loop().close()
async def process(record): return record
`,
};

async function assertAsynchronousModules(t, box) {
  for (const module of Object.keys(ASYNCHRONOUS).filter((name) => name.endsWith('.py')))
    await assertCopies(t, box, module);
}

test("an async function runs in the loop of its module's top level", ASYNCHRONOUS, assertAsynchronousModules);

test('so it does on Python 3.9, where a semaphore belongs to a loop', ASYNCHRONOUS, async (t, box) => {
  // Debian 12's PyPy has the standard library of 3.9. A later Debian's cannot show this fault.
  t.comment(`Python ${usePython(box, 'pypy3')}`);
  await assertAsynchronousModules(t, box);
});
