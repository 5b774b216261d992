import { brotliCompressSync, constants, deflateRawSync, deflateSync, gzipSync } from 'node:zlib';
import { seq, test } from '../support/sandbox.js';
import { assertCopied, objectServer } from '../support/servers.js';

const TEXT = seq(300_000);
const HALF = TEXT.slice(0, 1_000_003);
const SAMPLE_BYTES = 16_384;

/** Runs `cat` on what a server gives, which `intercept` answers for. */
async function copyFrom(t, box, intercept, { body = TEXT, ranges } = {}) {
  const server = await objectServer(t, body, { intercept, ranges });
  const run = await box.run([`${server.url}/f`, '--range-size', '300k', '--', 'cat']);
  return Object.assign(run, { requests: server.requests });
}

/** Answers each request with the next of these texts, byte for byte, and closes. The last is repeated. */
function inTurn(...answers) {
  return ({ request, store }) => request.socket.end(answers[store.requests.length - 1] ?? answers.at(-1));
}

const chunked = (body, end) =>
  'HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\nConnection: close\r\n\r\n' +
  `${body.length.toString(16)}\r\n${body}\r\n${end}`;
const unmarked = (body) => `HTTP/1.0 200 OK\r\n\r\n${body}`;
const LAST_CHUNK = '0\r\n\r\n';

test('a body that breaks off on a connection that was to be closed is read again', {}, async (t, box) => {
  const whole = chunked(TEXT, LAST_CHUNK);
  const withLength = `HTTP/1.1 200 OK\r\nContent-Length: ${TEXT.length}\r\nConnection: close\r\n\r\n${HALF}`;
  const breaks = {
    'between chunks': chunked(HALF, ''),
    'in a chunk': whole.slice(0, 99_999),
    'with a length': withLength,
  };
  for (const [where, broken] of Object.entries(breaks)) {
    const run = await copyFrom(t, box, inTurn(broken, whole));
    assertCopied(t, run, TEXT, where);
    t.equal(run.requests.length, 2, `${where}: a last chunk needs no confirming`);
  }
});

test('the end of a body with no length and no chunks is confirmed', {}, async (t, box) => {
  const cases = {
    whole: [TEXT, TEXT],
    'broken at first': [HALF, TEXT, TEXT],
    'broken before its first byte': ['', TEXT, TEXT],
    'broken when it is read again': [TEXT, HALF, TEXT],
  };
  for (const [what, bodies] of Object.entries(cases)) {
    const run = await copyFrom(t, box, inTurn(...bodies.map(unmarked)));
    assertCopied(t, run, TEXT, what);
    t.equal(run.requests.length, bodies.length, `${what}: the requests`);
  }
  const failures = [
    [/but it changed on the server/, inTurn(unmarked(HALF), unmarked(`0${TEXT}`))],
    [/but the server answered 410/, inTurn(unmarked(HALF), 'HTTP/1.0 410 Gone\r\n\r\n')],
    [
      /but it grew each time/,
      ({ request, store }) => request.socket.end(unmarked(seq(store.requests.length))),
    ],
  ];
  for (const [stderr, intercept] of failures)
    t.match(await copyFrom(t, box, intercept), { status: 125, stderr }, stderr.source);
});

test('an answer that switches to another protocol fails the job', {}, async (t, box) => {
  const upgrade = 'HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n';
  t.match(await copyFrom(t, box, inTurn(upgrade)), { status: 125, stderr: /answered 101 Switching/ });
});

test('a content encoding is undone, and must be whole', {}, async (t, box) => {
  const quickly = { params: { [constants.BROTLI_PARAM_QUALITY]: 1 } };
  const encoded = (encoding, body) =>
    copyFrom(t, box, ({ response }) => void response.setHeader('content-encoding', encoding), { body });
  for (const [encoding, body] of [
    ['gzip', gzipSync(TEXT)],
    ['deflate', deflateSync(TEXT)],
    ['Deflate', deflateRawSync(TEXT)],
    ['br', brotliCompressSync(TEXT, quickly)],
    ['deflate, x-gzip', gzipSync(deflateSync(TEXT))],
  ]) {
    assertCopied(t, await encoded(encoding, body), TEXT, encoding);
    const cut = await encoded(encoding, body.subarray(0, body.length >> 1));
    t.match(cut, { status: 125, stderr: /is damaged: unexpected end/ }, `${encoding}, cut short`);
  }
  assertCopied(t, await encoded('UTF-8', TEXT), TEXT, 'a name that is no encoding');
});

test('a range that comes with status 200', {}, async (t, box) => {
  const answersWith =
    (headersOf, bodyOf = (range) => range) =>
    ({ request, response, start }) => {
      const last = /-(\d+)/.exec(request.headers.range ?? '')?.[1];
      if (last === undefined) return false;
      const range = TEXT.slice(start, Number(last) + 1);
      const body = bodyOf(range);
      return response
        .writeHead(200, { etag: '"1"', ...headersOf(`bytes ${start}-${start + range.length - 1}`, body) })
        .end(body);
    };
  const saysSo = (range, body) => ({
    'content-range': `${range}/${TEXT.length}`,
    'content-length': body.length,
  });
  const run = await copyFrom(t, box, answersWith(saysSo));
  assertCopied(t, run, TEXT, 'and says so');
  t.ok(
    run.requests.every(({ headers }) => headers.range),
    'is read by ranges',
  );
  const others = {
    'of an unknown total': answersWith((range) => ({ 'content-range': `${range}/*` })),
    'and does not say so': answersWith((_, body) => ({ 'content-length': body.length })),
    'in chunks, and does not say so': answersWith(() => ({})),
    'that is named, though the body is whole': answersWith(saysSo, () => TEXT),
  };
  for (const [what, intercept] of Object.entries(others))
    assertCopied(t, await copyFrom(t, box, intercept), TEXT, what);
  const capped = ({ response }) =>
    response.writeHead(200, saysSo(`bytes 0-${HALF.length - 1}`, HALF)).end(HALF);
  t.match(await copyFrom(t, box, capped), { status: 125, stderr: /whole body with a part of it/ }, 'unasked');
  const small = TEXT.slice(0, SAMPLE_BYTES);
  const asLongAsSample = await copyFrom(t, box, undefined, { body: small, ranges: false });
  assertCopied(t, asLongAsSample, small, 'an object that is just as long as the first range');
});

test('a first range that breaks off unmarked is asked for again', {}, async (t, box) => {
  const body = gzipSync(TEXT);
  const head = `HTTP/1.0 206 Partial Content\r\nETag: "1"\r\nContent-Range: bytes 0-16383/${body.length}\r\n\r\n`;
  const breaksOnce = ({ request, store }) =>
    store.requests.length === 1 && request.socket.end(`${head}\x1f\x8b`, 'latin1');
  assertCopied(
    t,
    await copyFrom(t, box, breaksOnce, { body }),
    TEXT,
    'an archive, of whose magic number two bytes came',
  );
});
