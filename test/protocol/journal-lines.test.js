import t from 'tap';
import { entryLine, firstLine, readJournal } from '../../dist/lib/src/protocol/journal-lines.js';

const KIND = 'gangsaw-journal';
const ENTRIES = [{ name: 'é\n' }, { size: 1 }, { list: [] }];
const LINES = [firstLine(KIND), ...ENTRIES.map(entryLine)];
const JOURNAL = Buffer.concat(LINES);
const endOfLine = (index) => Buffer.concat(LINES.slice(0, index + 1)).length;

t.test('the lines are those of version 1', async (t) => {
  t.equal(firstLine(KIND).toString(), 'gangsaw-journal 2\n', 'the first line');
  t.equal(entryLine({}).toString(), 'a3a6bf43 {}\n', 'an entry');
});

t.test('a journal cut at any byte gives the entries before the cut', async (t) => {
  for (let cut = 0; cut <= JOURNAL.length; cut++) {
    const lastWhole = LINES.findLastIndex((_, index) => endOfLine(index) <= cut);
    const expected =
      lastWhole < 0
        ? { kind: 'empty' }
        : { kind: 'read', entries: ENTRIES.slice(0, lastWhole), bytes: endOfLine(lastWhole) };
    t.strictSame(readJournal(KIND, JOURNAL.subarray(0, cut)), expected, `cut at ${cut}`);
  }
});

t.test('reading stops at a damaged line, though good lines follow', async (t) => {
  for (let offset = endOfLine(1); offset < endOfLine(2); offset++) {
    const damaged = Buffer.from(JOURNAL);
    damaged[offset] ^= 1;
    t.strictSame(readJournal(KIND, damaged).entries, ENTRIES.slice(0, 1), `damage at ${offset}`);
  }
});

t.test('other files are told apart', async (t) => {
  const read = (text) => readJournal(KIND, Buffer.from(text));
  t.strictSame(read('gangsaw-journal 12\n'), { kind: 'unknownVersion', version: '12' }, 'a later version');
  t.equal(read('gangsaw-flow-journal 1\n').kind, 'foreign', "a flow's journal");
  t.equal(read('hello').kind, 'foreign', 'any other text');
});
