import t from 'tap';
import { escapeKey, unescapeKey } from '../../dist/lib/src/protocol/pairs.js';

const CHARACTERS = ['', '\x07', '\b', '\t', '\n', '\v', '0', '1', 'a'];
const keys = [...new Set(CHARACTERS.flatMap((first) => CHARACTERS.map((second) => first + second)))].sort();
const escaped = keys.map(escapeKey);

t.notMatch(escaped.join(''), /[\t\n]/, 'an escaped key has no tab or newline');
t.same(escaped.map(unescapeKey), keys, 'keys read back');
t.same(escaped.toSorted(), escaped, 'escaping keeps keys in order');
