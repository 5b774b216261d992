import t from 'tap';
import { wasWritten } from '../../dist/lib/src/model/file-state.js';

const before = { file: '1', size: 5, mtimeNs: '10', ctimeNs: '10', attributes: 'a' };
const after = (change) => wasWritten(before, { ...before, ...change });

t.notOk(after({}), 'an untouched file was not written');
t.ok(after({ size: 6 }), 'a new size is a write');
t.ok(after({ mtimeNs: '11' }), 'a new modification time is a write');
t.ok(after({ ctimeNs: '11' }), 'a write is seen though its modification time was put back');
t.notOk(after({ ctimeNs: '11', attributes: 'b' }), 'a chmod is no write');
