// One short use of every feature, for each platform. `serial` is a script that prints what `run` must.
import { Cluster } from '../support/cluster.js';
import { assertExamples, furnishForExamples } from '../support/examples.js';
import { seq, until } from '../support/sandbox.js';

const SPLIT = 'gangsaw -j2 --range-size 16K';
/** Prints whether the run that wrote the events in `e` had more than one work. */
const WAS_SPLIT = '[ "$(grep -c work-done e)" -gt 1 ] && echo split';

export const SAMPLE_FILES = {
  f: seq(20_000),
  'double.py': 'import sys\nfor line in sys.stdin:\n    print(int(line) * 2)\n',
  'writes.py': 'import sys\nopen("total", "a").write(f"{len(list(sys.stdin))}\\n")\n',
  'files.sh': 'rev f >a.tmp; mkdir -p own; for x in *.tmp; do mv $x own/a.done; done',
  'module.py': 'def process(record):\n    return record if record.endswith("77") else None\n',
  'module.mjs': 'export default (record) => (record.endsWith("77") ? record : undefined);',
  'two.flow': `copy:exec:{"command":"cp f g"}
find:split:{"after":["copy"],"path":"g","command":["grep","77"],"output":"found"}
`,
  'library.mjs': `import { Manager } from 'gangsaw';
    const manager = new Manager({ command: ['grep', '77'], workers: 2 });
    for await (const bytes of manager.submit('f').output) process.stdout.write(bytes);
    await manager.close();`,
  'word.svg': `<svg xmlns="http://www.w3.org/2000/svg" width="300" height="90">
    <rect width="300" height="90" fill="white"/>
    <text x="20" y="58" font-family="DejaVu Sans" font-size="40">Picture</text></svg>`,
  'serve.cjs': `const file = require('fs').readFileSync('f');
    const server = require('http').createServer((_, response) => response.end(file));
    server.listen(0, '127.0.0.1', () => console.log(server.address().port));`,
};

const SAMPLES = {
  'a known filter': { run: `${SPLIT} f -- grep 77`, serial: 'grep 77 f' },
  'a count': { run: `${SPLIT} f | jq .lines`, serial: 'echo 20000' },
  'a sum': { run: `${SPLIT} f -- wc -l`, serial: 'cat f | wc -l' },
  'a sort': { run: `${SPLIT} f -- sort -r`, serial: 'sort -r f' },
  'a pipeline': {
    run: `${SPLIT} f -c 'cut -c1-2 | sort | uniq -c | sort -rn | head -n 3'`,
    serial: 'cut -c1-2 f | sort | uniq -c | sort -rn | head -n 3',
  },
  'a script that the trial lets split': {
    run: `gangsaw --range-size 16K f --events e -- python3 double.py; ${WAS_SPLIT}`,
    serial: 'python3 double.py <f; echo split',
  },
  'a script whose writes the trial holds back': {
    run: 'gangsaw --range-size 16K f -- python3 writes.py; cat total',
    serial: 'echo 20000',
  },
  'a script that opens its input and writes its own files': {
    run: `gangsaw --range-size 16K f --events e -- sh files.sh; ls own; cat own/*; ${WAS_SPLIT}`,
    serial: 'echo a.done; rev f; echo split',
  },
  'a worker that is killed': {
    run: `${SPLIT} f --split -c 'mkdir m1 2>/dev/null && kill -9 $$; cat'`,
    serial: 'cat f',
  },
  "a script's child that is killed": {
    run: `${SPLIT} f --split -c 'sh -c "mkdir m2 2>/dev/null && kill -9 \\$\\$; exec cat" | cat; true'`,
    serial: 'cat f',
  },
  'a persistent worker': {
    run: `${SPLIT} fixtures/app.log --persistent -- sh worker-bin/upper.sh`,
    serial: 'tr a-z A-Z <fixtures/app.log',
  },
  'a Python module': { run: `${SPLIT} f --module module.py`, serial: 'grep 77$ f' },
  'a JavaScript module': { run: `${SPLIT} f --module module.mjs`, serial: 'grep 77$ f' },
  placeholders: { run: `${SPLIT} f --split -c 'grep 77 {in} >{out}; true'`, serial: 'grep 77 f' },
  CSV: {
    run: 'gangsaw -j2 --range-size 40 fixtures/orders.csv -- cat',
    serial: 'cat fixtures/orders.csv',
  },
  'a JSON array': {
    run: `jq -s 'map({n: .})' f >f.json; ${SPLIT} f.json -- jq '.[].n'`,
    serial: 'cat f',
  },
  'a stream': { run: `cat f | ${SPLIT} - -- cat`, serial: 'cat f' },
  'packed inputs': {
    run: `gzip <f >f.gz; zstd -q f; bgzip <f >f.bgz; ${SPLIT} f.gz f.zst f.bgz -- cat`,
    serial: 'cat f f f',
  },
  // Node exports its own zstd, to which the system's libzstd must not be bound.
  'large packed inputs': {
    run: 'yes | head -n 9000000 >y; zstd -q y; bgzip y; gangsaw y.gz y.zst -- cat | cksum',
    serial: 'yes | head -n 18000000 | cksum',
  },
  'packed outputs': {
    run: `${SPLIT} f -o o.gz -- cat && ${SPLIT} f -o o.zst -- cat; zcat o.gz; zstd -dc o.zst`,
    serial: 'cat f f',
  },
  'a URL': {
    run: `read -r port < <(exec node serve.cjs); ${SPLIT} http://127.0.0.1:$port/f -- cat; kill $!`,
    serial: 'cat f',
  },
  'a journal': {
    run: `${SPLIT} f --output-dir d --resume -- grep 77; ${SPLIT} f --output-dir d --resume -- grep 77; cat d/f`,
    serial: 'grep 77 f',
  },
  check: { run: 'gangsaw check fixtures/app.log -- cat >/dev/null', serial: 'true' },
  'map/reduce by commands': {
    run: `gangsaw mapreduce -j2 f --map 'cut -c1' --reduce 'uniq -c'`,
    serial: 'cut -c1 f | sort | uniq -c',
  },
  'map/reduce by a module': {
    run: 'gangsaw mapreduce -j2 fixtures/app.log --module word-count | grep ERROR',
    serial: String.raw`printf 'ERROR\t5\n'`,
  },
  'a flow': { run: 'gangsaw flow two.flow; cat found', serial: 'grep 77 f' },
  OCR: {
    run: 'rsvg-convert word.svg >word.png; echo word.png >list; gangsaw ocr list -o ocr.html; grep -o Picture ocr.html',
    serial: 'echo Picture',
  },
  'a report': {
    run: `${SPLIT} f --events r -- cat >/dev/null; gangsaw report r -o r.html >/dev/null; grep -q '<svg' r.html`,
    serial: 'true',
  },
  'the library': { run: 'node library.mjs', serial: 'grep 77 f' },
};

async function assertSample(t, box, name, { run, serial }) {
  const expected = await box.sh(serial);
  const { stdout, stderr, status } = await box.sh(run);
  // A diff of long outputs would drown the report.
  t.ok(stdout === expected.stdout, `${name}: the output`, { stderr, start: stdout.slice(0, 200) });
  t.equal(status, 0, `${name}: the exit status`);
}

/** Starts the `gangsaw` that is on the sandbox's PATH, and stops it after `use`. */
async function whileRunning(box, args, use) {
  const run = box.spawn('bash', ['-c', `exec gangsaw ${args}`]);
  try {
    await use(run);
  } finally {
    run.child.kill('SIGTERM');
    await run.ended;
  }
}

async function assertWatch(t, box) {
  box.write('incoming/f', SAMPLE_FILES.f);
  await whileRunning(box, 'watch incoming --output-dir watched -- tr 0 x', async ({ child }) => {
    await until(() => box.read('watched/f') ?? child.exitCode ?? child.signalCode, "the watch's output");
    t.ok(box.read('watched/f') === SAMPLE_FILES.f.replaceAll('0', 'x'), 'a watch: the output');
  });
}

async function assertCluster(t, box) {
  const cluster = await Cluster.start(box);
  try {
    await whileRunning(box, `agent --slots 2 --cluster ${cluster.url}`, async (agent) => {
      await until(() => agent.stderr.includes('is ready'), 'the agent to start');
      const run = `${SPLIT} f --cluster ${cluster.url} -- python3 double.py`;
      await assertSample(t, box, 'a cluster', { run, serial: 'python3 double.py <f' });
    });
  } finally {
    await cluster.stop();
  }
}

/**
 * Runs the README's examples and every sample with the `gangsaw` and the `node` on the sandbox's PATH. The
 * sandbox needs `SAMPLE_FILES`.
 */
export async function assertSamples(t, box, packageFolder) {
  furnishForExamples(box, packageFolder);
  await assertExamples(t, box, 'README.md');
  for (const [name, sample] of Object.entries(SAMPLES)) await assertSample(t, box, name, sample);
  await assertWatch(t, box);
  await assertCluster(t, box);
}
