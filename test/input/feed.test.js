import { openSync } from 'node:fs';
import { PiecedSource } from '../../dist/lib/src/input/sources/pieced-source.js';
import { Child } from '../../dist/lib/src/posix/processes/child.js';
import { Guard } from '../../dist/lib/src/posix/processes/guard.js';
import { Feed } from '../../dist/lib/src/workers/feed.js';
import { test, until } from '../support/sandbox.js';

test('a work that was read to its end can still be asked to trim', { f: 'a\nb\n' }, async (t, box) => {
  const guard = Guard.hold();
  const ignore = () => {};
  const argv = ['/bin/sh', '-c', 'cat >/dev/null; exec sleep 60'];
  const child = Child.start({
    argv,
    env: [`PATH=${process.env.PATH}`],
    guard,
    onStderr: ignore,
    onExit: ignore,
  });
  const source = new PiecedSource([{ fd: openSync(box.path('f'), 'r'), position: 0, length: 4 }]);
  const order = { source, range: { start: 0, end: 4 }, boundary: async (offset) => offset };
  const errors = [];
  const feed = new Feed(child, order, Buffer.alloc(0), {
    fed: () => child.closeStdin(),
    failed: (error) => errors.push(error.message),
  });
  feed.pump();
  await until(() => feed.isAllRead);
  const end = await new Promise((trimmed) => feed.trim(0.5, trimmed));
  t.equal(end, 4, 'the work keeps its end');
  t.same(errors, [], 'the feed does not fail');
  child.stop('force');
  await child.dispose();
  await guard.release();
});
