import { seq, test } from '../support/sandbox.js';
import { assertCopied, objectServer } from '../support/servers.js';

const MiB = 1024 * 1024;
const TEXT = seq(1_500_000);
const CAT = ['-j2', '--', 'cat'];

/** A server that sends each request on to `locationOf(count)`, where the count is of its requests. */
function redirector(t, locationOf) {
  const intercept = ({ response, store }) =>
    response.writeHead(302, { location: locationOf(store.requests.length) }).end();
  return objectServer(t, '', { intercept });
}

test('a redirect is followed once', {}, async (t, box) => {
  const statuses = [429, 503];
  const store = await objectServer(t, TEXT, {
    intercept: ({ response, start }) =>
      start === 3 * MiB && statuses.length > 0 && response.writeHead(statuses.pop()).end(),
  });
  const front = await redirector(t, () => `${store.url}/f`);
  assertCopied(t, await box.run([`${front.url}/f`, ...CAT]), TEXT, 'the run');
  t.equal(front.requests.length, 1, 'even if the store is busy for a moment');
  const connections = new Set(store.requests.map(({ socket }) => socket));
  t.ok(connections.size < store.requests.length, 'connections are used again');
});

for (const [how, refuse] of Object.entries({
  'answers 403': (response) => response.writeHead(403).end(),
  'answers 400': (response) => response.writeHead(400).end(),
  'redirects to a login page': (response) => response.writeHead(302, { location: '/login' }).end(),
  'stays down': (response) => response.destroy(),
})) {
  test(`a redirect is followed again when its target ${how}`, {}, async (t, box) => {
    const store = await objectServer(t, TEXT, {
      intercept: ({ request, response, store: { requests } }) =>
        requests.length > 4 && request.url === '/f?signature=1' && refuse(response),
    });
    const front = await redirector(t, (count) => `${store.url}/f?signature=${count}`);
    assertCopied(t, await box.run([`${front.url}/f`, ...CAT]), TEXT, 'the run');
    t.equal(front.requests.length, 2, 'one request follows it for all that were refused');
  });
}

test('a target that serves only one request', {}, async (t, box) => {
  const used = new Set();
  const store = await objectServer(t, TEXT, {
    intercept: ({ request, response }) =>
      used.has(request.url) ? response.writeHead(403).end() : void used.add(request.url),
  });
  const front = await redirector(t, (count) => `${store.url}/${count}`);
  assertCopied(t, await box.run([`${front.url}/f`, ...CAT]), TEXT, 'the run');
  t.equal(store.requests.length - used.size, 1, 'one refusal is enough to learn that');
});

test('a password follows a redirect only within its origin', {}, async (t, box) => {
  const store = await objectServer(t, TEXT);
  const unescaped = Buffer.from('/é').toString('latin1');
  const front = await redirector(t, (count) => (count === 1 ? unescaped : `${store.url}/f`));
  assertCopied(t, await box.run([`${front.url.replace('//', '//me:pw@')}/f`, ...CAT]), TEXT, 'the run');
  t.equal(decodeURI(front.requests[1].url), '/é', 'a relative location that is not escaped');
  t.equal(front.requests[1].headers.authorization, `Basic ${btoa('me:pw')}`, 'the same origin gets it');
  t.notOk(
    store.requests.some(({ headers }) => headers.authorization),
    'another never does',
  );
});

test('a redirect that leads nowhere', {}, async (t, box) => {
  const store = await objectServer(t, '', { intercept: ({ response }) => response.writeHead(403).end() });
  for (const [location, stderr] of [
    ['/again', /redirected it more than 20 times/],
    [`file://${box.path('SECRET')}`, /not an http or https URL/],
    [`${store.url}/f?SECRET`, /403 Forbidden/],
  ]) {
    const front = await redirector(t, () => location);
    const run = await box.run([`${front.url}/f`, ...CAT]);
    t.match(run, { status: 125, stderr }, stderr.source);
    t.notMatch(run.stderr, /SECRET/, 'the location is not shown');
  }
});
