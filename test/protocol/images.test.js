import t from 'tap';
import { withoutLogin } from '../../dist/lib/src/protocol/images.js';

t.equal(withoutLogin('https://me:pw@example.com/a@b'), 'https://example.com/a@b', 'a login is removed');
t.equal(withoutLogin('https://me:p/w@example.com/a'), 'https://example.com/a', 'so is one with a bare slash');
t.equal(
  withoutLogin('https://example.com/a@2x.png'),
  'https://example.com/a@2x.png',
  'an @ in a path is kept',
);
