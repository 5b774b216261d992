import { execFileSync } from 'node:child_process';
import t from 'tap';
import { excerpt, printable, shellQuote, withoutPasswords } from '../../dist/lib/src/model/text.js';

t.test('text for a terminal has no control characters', async (t) => {
  t.equal(printable('a\n\x1b[2J'), String.raw`a\x0a\x1b[2J`, 'a newline and an escape');
  t.equal(printable('a\u202eb'), String.raw`a\u202eb`, 'a change of direction');
  t.equal(printable('é 日本'), 'é 日本', 'letters are kept');
  t.equal(excerpt('ab\ncd', 3), String.raw`"ab\n..."`, 'an excerpt is cut and quoted');
});

t.test('a shell reads a quoted word back as it was', async (t) => {
  for (const text of ['', 'plain', "it's", 'a b', '$HOME', '*', '~', 'a\nb', '\\']) {
    const printed = execFileSync('sh', ['-c', `printf '[%s]' ${shellQuote(text)} end`], { encoding: 'utf8' });
    t.equal(printed, `[${text}][end]`, JSON.stringify(text));
  }
});

t.test('passwords are hidden', async (t) => {
  t.equal(
    withoutPasswords('at redis://me:p@ss@host:1 now'),
    'at redis://***@host:1 now',
    'a login with an @',
  );
  t.equal(
    withoutPasswords('rediss://host/0?password=x&db=1'),
    'rediss://host/0?password=***&db=1',
    'a query',
  );
  t.equal(withoutPasswords('GANGSAW_SECRET=x gangsaw'), 'GANGSAW_SECRET=*** gangsaw', 'the secret');
  t.equal(withoutPasswords('redis://host'), 'redis://host', 'a URL with no login is kept');
});
