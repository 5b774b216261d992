// What a notice shows of a command's output, and of a file's name.
import { join } from 'node:path';
import { Manager } from 'gangsaw';
import tap from 'tap';
import { awaitVerdicts, seq, test } from '../support/sandbox.js';

awaitVerdicts();

const COMMENT = 'a comment that is long enough to push the last column of the row past sixty';
const FILES = { f: seq(30_000), 't.csv': `id,comment\n${seq(30_000).replaceAll('\n', `,${COMMENT}\n`)}` };

async function noticeFor(box, code, input = 'f') {
  box.write('job.pl', code);
  return (await box.run([input, '-j', '2', '--', 'perl', 'job.pl'])).stderr;
}

tap.jobs = 2;

test('binary output is shown as escapes', FILES, async (t, box) => {
  const notice = await noticeFor(box, '1 while <>; print "\\x89\\xc3\\xa9\\x1b[2J\\0", $.');
  t.match(notice, /"\\x89\\xc3\\xa9\\x1b\[2J\\x00\d+" for the whole/, 'each byte is named');
  const checked = await box.run(['check', 'f', '--', 'perl', 'job.pl'], { events: false });
  t.match(notice + checked.stdout, /^[\n -~]+$/, 'the notice and check print only ASCII');
});

test('text is shown as text, and what cannot be seen in it as escapes', FILES, async (t, box) => {
  const notice = await noticeFor(box, '1 while <>; print "Köln\\xc2\\xa0\\t$.\\n"');
  t.match(notice, /"Köln\\u\{a0\}\\t\d+" for the whole/, 'the line');
});

test('the two rows that differ are shown whole, and no header in place of one', FILES, async (t, box) => {
  const notice = await noticeFor(box, 'while (<>) { chomp; print "$_,$.\\n" }', 't.csv');
  const rows = new RegExp(
    `is "(\\d+),${COMMENT},\\d+" for the whole sample, and "\\1,${COMMENT},2" for its parts`,
  );
  t.match(notice, rows, "both are one record's");
});

test('long lines are shown around their difference', FILES, async (t, box) => {
  const notice = await noticeFor(box, '1 while <>; print "x" x 500, " $. ", "y" x 500, "\\n"');
  t.match(
    notice,
    /"\.{3}x+ \d+ y+\.{3}" for the whole sample, and "\.{3}x+ \d+ y+\.{3}" for its parts/,
    'both',
  );
});

test('lines that differ in their newline alone show it', FILES, async (t, box) => {
  const notice = await noticeFor(box, '@all = <>; print "rows", @all > 150 ? "" : "\\n"');
  t.match(notice, /is "rows" for the whole sample, and "rows\\n" for its parts/, 'both');
});

test('a cut that fails its check shows both rows', FILES, async (t, box) => {
  const code = '@all = <>; $rare = grep /^23456,/, @all; for (@all) { s/$/.0/ if $rare && /^\\d/; print }';
  const rows = new RegExp(`"(\\d+),${COMMENT}(\\.0)?" in one run, and "\\1,${COMMENT}(\\.0)?" in`);
  t.match(await noticeFor(box, code, 't.csv'), rows, "both are one record's");
});

test("a file's name cannot drive the terminal", { 'a\x1b[2Jb': seq(9) }, async (t, box) => {
  const dryRun = await box.run(['a\x1b[2Jb', '--dry-run', '--', 'tac'], { events: false });
  t.match(dryRun.stdout, /^a\\x1b\[2Jb: one work/, 'under --dry-run');
  const manager = new Manager({ command: ['tac'], output: join(box.dir, 'out') });
  const notices = [];
  manager.on('notice', ({ text }) => notices.push(text));
  manager.submit(join(box.dir, 'a\x1b[2Jb'));
  await manager.close();
  t.match(notices, [/a\\x1b\[2Jb: not split, so running as one work/], "in the library's notices");
});
