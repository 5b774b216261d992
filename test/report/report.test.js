import { rmSync, symlinkSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { parseHTML } from 'linkedom';
import { ONCE, lines, seq, test } from '../support/sandbox.js';

const report = (box, args, stdin) => box.run(['report', ...args], { events: false, stdin });
const figures = async (box, args, stdin) =>
  lines((await report(box, [...args, '--json'], stdin)).stdout).map((line) => JSON.parse(line));
const pageOf = (box) => parseHTML(box.read('r.html')).document;
const texts = (node, selector) => [...node.querySelectorAll(selector)].map(({ textContent }) => textContent);
const marks = (page, name) => page.querySelectorAll(`[aria-description="${name}"] path`).length;

/** For the cases that need known times: `[ms, event, fields]` each. */
const logOf = (events) =>
  events
    .toSorted(([a], [b]) => a - b)
    .map(([ms, event, fields]) => `${JSON.stringify({ v: 1, event, time: 1e12 + ms, ...fields })}\n`)
    .join('');
function work(fromMs, toMs, fields, ending = {}) {
  const all = { id: 1, start: 0, end: 100, attempt: 1, slot: 0, pid: 1, ...fields };
  return [
    [fromMs, 'work-started', all],
    [toMs, ending.next ? 'work-failed' : 'work-done', { ...all, ...ending }],
  ];
}
const job = (fromMs, toMs, path) => [
  [fromMs, 'job-started', { id: 1, path }],
  [toMs, 'job-ended', { id: 1, path, status: 'done', bytes: 100 }],
];

test(
  'a real run is counted, and its ranges are named by line while the input is there',
  { f: seq(900, 100), 'f.gz': gzipSync(seq(900, 100)) },
  async (t, box) => {
    for (const file of ['f', 'f.gz']) {
      rmSync(box.path('m'), { recursive: true, force: true });
      await box.run(
        [
          file,
          '--split',
          '-j2',
          '--range-size',
          '400',
          '--events',
          'e',
          '--',
          'sh',
          '-c',
          `${ONCE} && kill -9 $$; cat`,
        ],
        {
          events: false,
        },
      );
      const [seen] = await figures(box, ['e', '-o', 'r.html']);
      t.has(seen, {
        cutOff: false,
        bytes: 3600,
        retries: 1,
        deaths: 1,
        works: { failed: 1, unfinished: 0 },
        jobs: { done: 1 },
        workTimes: { count: seen.works.done },
      });
      t.ok(seen.slowest.length >= 9, 'every work is among the slowest');
      for (const { start, end, firstLine, lastLine } of seen.slowest) {
        t.equal(firstLine, start / 4 + 1, `the line at byte ${start} of ${file}`);
        t.equal(lastLine, end / 4, `the line before byte ${end} of ${file}`);
      }
      t.equal(texts(pageOf(box), 'rect title').length, seen.works.done + 1, 'a bar for each attempt');
      t.equal(marks(pageOf(box), 'death'), 1, 'a mark for the death');
      t.match((await report(box, ['e'])).stdout, /lines 801-900 +f/, 'lines, while the input is there');
      box.write(file, '\n'.repeat(3600));
      t.match(
        (await report(box, ['e'])).stdout,
        /bytes 3,200-3,600 +f/,
        'bytes, after an edit of the same size',
      );
    }
  },
);

test('the figures are exact, through trims, reused ids and blameless failures', {}, async (t, box) => {
  const [seen] = await figures(
    box,
    ['-', '-o', 'r.html'],
    logOf([
      ...job(0, 150, 'a'),
      ...job(200, 1000, 'b'),
      ...work(0, 10, {}, { end: 40 }),
      ...work(10, 30, { start: 40 }),
      ...work(0, 100, { slot: 1 }, { cause: 'the worker count changed', next: 'resplit' }),
      [100, 'resplit', { id: 1, start: 0, end: 100 }],
      ...work(200, 500, {}, { cause: 'timed out after 300ms', next: 'retry' }),
      ...work(500, 600, { attempt: 2, end: null }),
      ...work(600, 630, { start: 100, end: 200 }),
    ]),
  );
  t.has(seen, {
    elapsedMs: 1000,
    bytesPerSecond: 200,
    worksPerSecond: 4,
    retries: 1,
    resplits: 1,
    works: { done: 4, failed: 1, stopped: 1, unfinished: 0 },
  });
  t.same(seen.workTimes, { count: 4, meanMs: 40, medianMs: 25, p95Ms: 89.5, maxMs: 100 }, 'work times');
  t.same(seen.jobTimes, { count: 2, meanMs: 475, medianMs: 475, p95Ms: 767.5, maxMs: 800 }, 'job times');
  const slowest = seen.slowest.map(({ path, end }) => `${path} to ${end}`);
  t.same(slowest, ['b to null', 'b to 200', 'a to 100', 'a to 40'], 'the slowest ranges, in order');
  t.equal(marks(pageOf(box), 'retry'), 1, 'marks for retries');
  t.equal(marks(pageOf(box), 'resplit'), 2, 'marks for resplits');
  t.equal(marks(pageOf(box), 'death'), 0, 'marks for deaths');
});

test(
  'a log that is cut off still reads, and line ends, blank lines and a BOM make no difference',
  { f: seq(9) },
  async (t, box) => {
    await box.run(['f', '-j1', '--range-size', '1M', '--events', 'e', '--', 'cat'], { events: false });
    const log = box.read('e');
    t.same(
      await figures(box, ['-'], `\ufeff${log.replaceAll('\n', '\r\n\r\n')}`),
      await figures(box, ['-'], log.trimEnd()),
    );
    box.write('cut', log.slice(0, log.indexOf('work-done')));
    box.write('stub', log.slice(0, 5));
    const [cut, stub, empty] = await figures(box, ['cut', 'stub', '/dev/null', '-o', 'r.html']);
    t.has(cut, {
      cutOff: true,
      works: { done: 0, unfinished: 1 },
      jobs: { unfinished: 1 },
      workTimes: { medianMs: null },
    });
    t.has(stub, { cutOff: true, events: 0 }, 'a log that is cut in its first line');
    t.has(empty, { cutOff: false, bytesPerSecond: null }, 'an empty log');
    t.equal(marks(pageOf(box), 'unfinished'), 1);
    t.notMatch(box.read('r.html'), /NaN|undefined/);
    t.match((await report(box, ['cut'])).stdout, 'cut stops early: 1 work and 1 job never ended.');
  },
);

test('names stay text, and a comparison fits 80 columns', {}, async (t, box) => {
  const name = `<script>&amp;"\x1b[31m\n${'x'.repeat(70)}`;
  box.write(name, seq(9));
  await box.run([name, '--events', 'e', '--', 'cat'], { events: false });
  const logs = ['<i>', 'b', 'c', 'd', 'l'.repeat(90)].map((log) =>
    box.write(log, logOf([...job(0, 9, name), ...work(1, 5, { agent: '<img src=x>\x1b' })])),
  );
  const { stdout } = await report(box, ['e', ...logs, '-o', 'r.html']);
  t.same(
    lines(stdout).filter((line) => line.length > 80 || line.includes('\x1b')),
    [],
  );
  const page = pageOf(box);
  t.same(texts(page, 'script, img, i, link, [src], [href]'), []);
  t.notMatch(box.read('r.html'), /<script|\x1b/);
  for (const selector of ['rect title', '.file'])
    t.match(texts(page, selector)[0], String.raw`<script>&amp;"\x1b[31m\x0axxx`);
  t.ok(texts(page, 'svg text').includes(String.raw`<img src=x>\x1b`));
});

test("an agent's overlapping works are packed into rows, on a scale that logs share", {}, async (t, box) => {
  box.write(
    'a',
    logOf([
      ...work(0, 50, { agent: 'x', slot: 7 }),
      ...work(10, 90, { agent: 'x', slot: 8 }),
      ...work(60, 100, { agent: 'x', slot: 9 }),
    ]),
  );
  box.write('b', logOf([...work(0, 50, { agent: 'x' }), ...work(500, 1000, { agent: 'y' })]));
  await report(box, ['a', 'b', '-o', 'r.html']);
  const bars = [...pageOf(box).querySelectorAll('rect title')].map(({ parentNode }) => ({
    y: parentNode.getAttribute('y'),
    width: parentNode.getAttribute('width'),
  }));
  t.not(bars[1].y, bars[0].y, 'a work that overlaps the first gets another row');
  t.equal(bars[2].y, bars[0].y, "a work that follows the first gets the first's row");
  t.equal(bars[3].width, bars[0].width, 'equal times are equally wide in both logs');
});

test('a long log on 1,024 slots gives a small page, and keeps its one death', {}, async (t, box) => {
  const works = Array.from({ length: 50_000 }, (_, index) =>
    work((index >> 10) * 100, (index >> 10) * 100 + 1 + (index % 97), {
      start: index,
      end: index + 1,
      slot: index % 1024,
    }),
  );
  box.write(
    'e',
    logOf([...works.flat(), [2000, 'worker-died', { slot: 700, pid: 1, cause: 'killed by SIGKILL' }]]),
  );
  t.has((await figures(box, ['e', '-o', 'r.html']))[0], {
    bytes: 50_000,
    workTimes: { count: 50_000, medianMs: 49, maxMs: 97 },
  });
  t.ok(box.read('r.html').length < 1e6);
  t.equal(marks(pageOf(box), 'death'), 1);
});

test(
  'a map/reduce is timed as a whole, and its shuffle is not input',
  { f: seq(900, 100) },
  async (t, box) => {
    await box.sh('gangsaw mapreduce f --map cat --reduce "uniq -c" --reducers 2 --events e');
    const events = lines(box.read('e')).map((line) => JSON.parse(line));
    const firstStart = events.find(({ event }) => event === 'job-started').time;
    const lastEnd = events.findLast(({ event }) => event === 'job-ended').time;
    const [seen] = await figures(box, ['e']);
    t.equal(seen.bytes, 3600, "the input's size");
    t.ok(seen.intermediateBytes >= 3600, 'the shuffle is counted apart');
    t.has(seen.mapReduceTimes, { count: 1, maxMs: lastEnd - firstStart }, 'the time as a whole');
    t.match((await report(box, ['e'])).stdout, /Map\/reduces done +1\n +start to end +\d/, 'the text');
  },
);

test(
  "a flow's map/reduces are timed apart, whatever their stages, in logs of 0.1.0 too",
  {},
  async (t, box) => {
    const stage = (id, fromMs, toMs, fields, status = 'done') => [
      [fromMs, 'job-started', { id, path: 'f', ...fields }],
      ...work(fromMs, toMs, { id }),
      [toMs, 'job-ended', { id, path: 'f', status, bytes: 100 }],
    ];
    const log = logOf([
      ...stage('new.map-1', 0, 10),
      ...stage('new.sort-1', 20, 30, { generated: true }),
      ...stage('new.reduce-1', 40, 50, { generated: true }),
      ...stage('old.map-1', 5, 100),
      ...stage('old.reduce-1', 110, 205, { path: 'partition 1 of 1' }),
      ...stage('broken.map-1', 0, 500, {}, 'failed'),
      ...stage('new.tile-1', 600, 900),
    ]);
    const [seen] = await figures(box, ['-'], log);
    t.has(seen.mapReduceTimes, { count: 2, meanMs: 125, maxMs: 200 }, 'the two that were done');
    t.equal(seen.bytes, 400, 'input');
    t.equal(seen.intermediateBytes, 300, 'intermediate data');
  },
);

const GOOD = logOf(work(0, 5, {}));
test(
  'each mistake gets one clear error',
  {
    e: GOOD,
    text: 'hello',
    json: '{"a":1}\n',
    v2: GOOD.replace('"v":1', '"v":2'),
    torn: `${GOOD}{"v":1,\n${GOOD}`,
    odd: GOOD + logOf(work(0, 5, { slot: 'x' })),
  },
  async (t, box) => {
    symlinkSync('e', box.path('link'));
    for (const [args, status, message] of [
      [[], 2, /needs an event log/],
      [['e', 'text', '-o', 'r.html'], 2, /text is not an event log/],
      [['json'], 2, /json is not an event log/],
      [['v2'], 2, /v2 line 1 has event version 2/],
      [['torn'], 2, /torn is damaged: line 3/],
      [['odd'], 2, /odd is damaged: line 3/],
      [['gone'], 125, /cannot read gone: no such file/],
      [['.'], 125, /cannot read \.: .*directory/],
      [['e', '-o', 'link'], 2, /link is one of the logs/],
      [['e', '-o', 'no/r.html'], 125, /cannot write no\/r.html/],
    ]) {
      const run = await report(box, args);
      const command = `report ${args.join(' ')}`;
      t.equal(run.status, status, `${command}: the exit status`);
      t.equal(run.stdout, '', `${command}: stdout`);
      t.equal(lines(run.stderr).length, 1, `${command}: one line on stderr`);
      t.match(run.stderr, message, `${command}: the message`);
    }
    t.equal(box.read('e'), GOOD, 'the log is kept');
    t.equal(box.read('r.html'), undefined, 'no page is written');
  },
);
