import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { parseHTML } from 'linkedom';
import { freePort } from '../support/cluster.js';
import { clusterTest, lines, seq, test, until } from '../support/sandbox.js';

const TEXTS = lines(seq(8)).map((number) =>
  number === '7' ? '<script>alert</script>' : `Picture number ${number}`,
);
const svgOf = (
  text,
) => `<svg xmlns="http://www.w3.org/2000/svg" width="560" height="90"><rect width="560" height="90" fill="white"/>
  <text x="20" y="58" font-family="DejaVu Sans" font-size="40">${text.replaceAll('<', '&lt;')}</text></svg>`;
const sectionsOf = (html) => [...parseHTML(html).document.querySelectorAll('section')];

clusterTest(
  'a list of images becomes a page, here and on a cluster',
  Object.fromEntries(TEXTS.map((text, index) => [`${index}.svg`, svgOf(text)])),
  { a: 2 },
  async (t, box, cluster) => {
    await box.sh(
      'for svg in *.svg; do rsvg-convert $svg >${svg%.svg}.png; done; cp 0.png "a #1.png"; head -c 200 0.png >cut.png; echo 1.png >names.txt; truncate -s 51M huge.png',
    );
    const server = createServer(({ url, headers }, response) => {
      if (headers.authorization === `Basic ${btoa('me:pw')}`) url = '/0.png';
      if (/^\/\d+\.png$/.test(url)) response.end(readFileSync(box.path(url)));
      else if (url === '/huge') response.write(Buffer.alloc(51e6));
      else if (url !== '/never') response.writeHead(404).end();
    }).listen(0, '127.0.0.1');
    await once(server, 'listening');
    t.teardown(() => server.close().closeAllConnections());
    const base = `http://127.0.0.1:${server.address().port}`;
    const expected = [
      ...TEXTS.map((text, index) => [`${base}/${index}.png`, text]),
      [`${base}/"><script>alert(1)</script>`, /HTTP 404/],
      [`${base}/huge`, /over 50 MB/],
      [`http://127.0.0.1:${await freePort()}/`, /connection refused/],
      ['a #1.png', TEXTS[0]],
      ['names.txt', /not an image/],
      ['cut.png', /tesseract could not read it/],
      ['huge.png', /over 50 MB/],
      ['gone.png', /no such file/],
    ];
    box.write('list', `\uFEFF${expected.map(([source]) => source).join('\r\n')}\r\n\r\n`);
    const local = await box.run(['ocr', 'list', '-o', 'out.html']);
    t.equal(local.status, 0, 'the exit status');
    t.match(local.stderr, /7 of 16 images could not be read/, 'the warning');
    const sections = sectionsOf(box.read('out.html'));
    t.equal(sections.length, expected.length, 'a section for each line');
    for (const [index, [source, text]] of expected.entries()) {
      t.equal(
        sections[index].querySelector('h2').textContent,
        `${index + 1}. ${source}`,
        `heading ${index + 1}`,
      );
      t.match(sections[index].querySelector('pre, p').textContent, text, `the text of ${source}`);
    }
    t.notMatch(box.read('out.html'), '<script', 'names and text stay text');
    t.equal(sections[11].querySelector('img').getAttribute('src'), 'a%20%231.png', "a file's name as a URL");

    const remote = await box.run(['ocr', 'list', '-o', 'remote.html', ...cluster.flags]);
    t.equal(remote.status, 0, 'the exit status on a cluster');
    t.equal(box.read('remote.html'), box.read('out.html'), 'the page from a cluster');

    box.write('slow', `${base}/never\n`);
    for (const flags of [[], cluster.flags]) {
      const slow = await box.run(['ocr', 'slow', '--timeout', '300ms', ...flags]);
      t.match(slow.stdout + slow.stderr, /timed out after (300ms|0\.3s)/, 'a server that never answers');
    }

    const logins = ['me:pw@', 'me:p/pw@'].map((login) => `${base.replace('//', `//${login}`)}/private`);
    const { stdout } = await box.run(['ocr', '-'], { stdin: logins.join('\n') });
    t.match(stdout, 'Picture number 1<', 'the login is used');
    t.notMatch(stdout, 'pw@', 'no password is on the page');
    t.notMatch(stdout, '<img', 'an image behind a login is not embedded');
  },
);

const ONE_IMAGE = { 'a.svg': svgOf('Hello there') };

test(
  'where no image can be read, the page says why and the run fails',
  { list: 'gone.png\nlist\n' },
  async (t, box) => {
    const run = await box.run(['ocr', 'list', '-o', 'out.html']);
    t.equal(run.status, 1, 'the exit status');
    t.match(run.stderr, '2 of 2 images could not be read', 'the message');
    t.match(box.read('out.html'), /no such file[^]*not an image/, 'the page');
  },
);

test(
  'mistakes are refused, and replace nothing',
  { 'in/list': 'a.png\n', 'in/a.png': 'image', page: 'old' },
  async (t, box) => {
    const empty = await box.run(['ocr', '-', '-o', 'page'], { stdin: '\n' });
    t.equal(empty.status, 2, 'the status for an empty list');
    t.equal(box.read('page'), 'old', 'the earlier page');
    const clash = await box.run(['ocr', 'in/list', '-o', 'in/a.png']);
    t.equal(clash.status, 2, 'the status for a page that is one of the images');
    t.equal(box.read('in/a.png'), 'image', 'that image');
    const language = await box.run(['ocr', 'in/list', '--language', 'xx']);
    t.equal(language.status, 127, 'the status for a missing language');
    t.match(language.stderr, 'tesseract has no language xx', 'the message for a missing language');
  },
);

test('an image that browsers do not show gets a link', ONE_IMAGE, async (t, box) => {
  const names = ['a.tiff', 'a.ppm', 'a.jp2'];
  await box.sh('rsvg-convert a.svg | pngtopnm >a.ppm; pnmtotiff a.ppm >a.tiff; pamtojpeg2k a.ppm >a.jp2');
  await box.run(['ocr', '-', '-o', 'out.html'], { stdin: names.join('\n') });
  const sections = sectionsOf(box.read('out.html'));
  for (const [index, name] of names.entries()) {
    t.equal(sections[index].querySelector('a')?.getAttribute('href'), name, `the link to ${name}`);
    t.equal(sections[index].querySelector('img'), null, `no broken picture of ${name}`);
    t.equal(sections[index].querySelector('pre')?.textContent, 'Hello there', `the text of ${name}`);
  }
});

test('events and the report name an image by its place in the list', ONE_IMAGE, async (t, box) => {
  await box.sh('rsvg-convert a.svg >é.png');
  const list = '\ngone.png\r\n\né.png\nlost.png';
  await box.run(['ocr', '-', '-o', 'out.html', '--events', 'e'], { stdin: list, events: false });
  const figures = JSON.parse((await box.sh('gangsaw report e --json')).stdout);
  const [slowest] = figures.slowest;
  t.equal(figures.bytes, Buffer.byteLength(list), "the input's size");
  t.equal(slowest.firstLine, 4, "the slowest image's line");
  t.equal(Buffer.from(list).toString('utf8', slowest.start, slowest.end), 'é.png\n', 'its range');
  t.match((await box.sh('gangsaw report e')).stdout, /Slowest.*\n.* line 4 +stdin\n/, 'the text');
});

test('a resumed page shows no old text beside an edited image', ONE_IMAGE, async (t, box) => {
  await box.sh('rsvg-convert a.svg >a.png; cp a.png b.png');
  let isAnswering = false;
  const server = createServer((_request, response) => {
    if (isAnswering) response.end(readFileSync(box.path('b.png')));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  t.teardown(() => server.close().closeAllConnections());
  box.write('list', `a.png\nb.png\nhttp://127.0.0.1:${server.address().port}/\n`);
  const args = ['ocr', 'list', '-o', 'out.html', '--resume'];
  const first = box.start(args);
  await until(() => first.all('work-done').length === 2);
  first.child.kill('SIGTERM');
  await first.ended;

  box.write('a.svg', svgOf('Other words'));
  await box.sh('rsvg-convert a.svg >a.png');
  isAnswering = true;
  const resumed = await box.run(args);
  t.equal(resumed.all('work-done').length, 1, 'only the download is left to do');
  t.match(resumed.stderr, '1 of 3 images could not be read', 'the warning');
  const [edited, kept] = sectionsOf(box.read('out.html'));
  t.match(edited.textContent, 'changed after it was read', 'the edited image');
  t.match(kept.textContent, 'Hello there', 'the image that was left alone');
});
