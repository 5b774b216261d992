import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { parseHTML } from 'linkedom';
import { freePort } from './support/cluster.js';
import { clusterTest, lines, seq } from './support/sandbox.js';

const TEXTS = lines(seq(20)).map((number) =>
  number === '7' ? '<script>alert</script>' : `Picture number ${number}`,
);
const svgOf = (
  text,
) => `<svg xmlns="http://www.w3.org/2000/svg" width="560" height="90"><rect width="560" height="90" fill="white"/>
  <text x="20" y="58" font-family="DejaVu Sans" font-size="40">${text.replaceAll('<', '&lt;')}</text></svg>`;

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
      [`${base}/never`, /timed out after 4s/],
      [`${base}/huge`, /over 50 MB/],
      [`http://127.0.0.1:${await freePort()}/`, /connection refused/],
      ['a #1.png', TEXTS[0]],
      ['names.txt', /not an image/],
      ['cut.png', /tesseract could not read it/],
      ['huge.png', /over 50 MB/],
      ['gone.png', /no such file/],
    ];
    box.write('list', `\uFEFF${expected.map(([source]) => source).join('\r\n')}\r\n\r\n`);
    t.match(await box.run(['ocr', 'list', '-o', 'out.html', '--timeout', '4s']), {
      status: 0,
      stderr: /8 of 29 images could not be read/,
    });
    const { document } = parseHTML(box.read('out.html'));
    const sections = [...document.querySelectorAll('section')];
    t.same(
      sections.map((section) => section.querySelector('h2').textContent),
      expected.map(([source], index) => `${index + 1}. ${source}`),
    );
    t.match(
      sections.map((section) => section.querySelector('pre, p').textContent),
      expected.map(([, text]) => text),
    );
    t.same(
      [document.querySelectorAll('script').length, sections[24].querySelector('img').getAttribute('src')],
      [0, 'a%20%231.png'],
    );
    t.equal(
      (await box.run(['ocr', 'list', '-o', 'remote.html', '--timeout', '4s', ...cluster.flags])).status,
      0,
    );
    t.equal(box.read('remote.html'), box.read('out.html'));
    t.match(await box.run(['ocr', 'list', '-o', 'cut.png']), { status: 2 });
    t.match(
      (await box.run(['ocr', '-'], { stdin: `${base.replace('//', '//me:pw@')}/private` })).stdout,
      /^(?![^]*pw@)[^]*Picture number 1</,
    );
    t.match(await box.run(['ocr', 'list', '--language', 'xx']), {
      status: 127,
      stderr: /tesseract has no language xx/,
    });
  },
);
