import { awaitVerdicts, lines, seq, test } from '../support/sandbox.js';

awaitVerdicts();

/** cat, as a command that the table does not know. */
const COPY = ['perl', '-pe', '1'];
const dictReader = (body) =>
  `python3 -S -c 'import csv, sys; [${body} for row in csv.DictReader(sys.stdin)]'`;
const TABLE = `id,kind,note\n${seq(30).replace(/(\d+)\n/g, (_, id) => `${id},${id % 3 ? 'x' : 'y'},"a, b"\n`)}`;

test('CSVs as people save them', {}, async (t, box) => {
  const quoted = TABLE.replaceAll('a, b', 'a\n9,b');
  const reader = (separator, skip = 0, encoding = 'utf-8-sig') =>
    `python3 -S -c 'import csv; f = open(0, newline="", encoding="${encoding}"); [next(f) for _ in range(${skip})]; [print(row["id"], repr(row["note"])) for row in csv.DictReader(f, delimiter="${separator}")]'`;
  for (const [name, content, command] of [
    ['semicolons.csv', quoted.replaceAll(',', ';'), reader(';')],
    ['tabs.csv', quoted.replaceAll(',', '\t'), reader('\\t')],
    ['bom.csv', `\uFEFF"i\nd",${quoted.replace(/\n(?=\d+,[xy])/g, '\n0,')}`, reader(',')],
    ['crlf.CSV', quoted.replaceAll('\n', '\r\n'), reader(',')],
    ['cr.csv', TABLE.replaceAll('\n', '\r'), reader(',')],
    ['empty-rows.csv', `\n\n${quoted.replaceAll('"\n', '"\n\n')}`, reader(',', 2)],
    ['title.csv', `Sales, by kind\n\n${quoted.replaceAll(',', ';')}`, reader(';', 2)],
    ['padded-title.csv', `Sales,,\n,,\n${quoted}`, reader(',', 2)],
    ['comments.csv', `# made by, version, 1\n${quoted}`, reader(',', 1)],
    ['excel.csv', `sep=;\n${quoted.replaceAll(',', ';')}`, reader(';', 1)],
    ['utf16.csv', Buffer.from(`\uFEFF${quoted}`, 'utf16le'), reader(',', 0, 'utf-16')],
  ]) {
    box.write(name, content);
    const serial = await box.sh(`cat ${name} | ${command}`);
    const split = await box.sh(`gangsaw ${name} -j7 -- ${command}`);
    t.equal(lines(serial.stdout).length, 30, `${name}: the serial run reads every row`);
    t.equal(split.status, 0, `${name}: the status`);
    t.equal(split.stdout, serial.stdout, `${name}: the output`);
    t.same((await box.run([name, '--', ...COPY])).raw, Buffer.from(content), `${name}: a copy is exact`);
  }
});

test(
  'a table or sequences with no name to go by are known by their start',
  { t: TABLE, s: '>a\nACGTACGTACGT\nAC\n'.repeat(20) },
  async (t, box) => {
    for (const [file, command] of [
      ['t', dictReader('print(row["id"])')],
      ['t', 'mlr --csv cut -f id'],
      ['s', `perl -e 'exit 1 if <> !~ /^>/; print ">a\\n", <>'`],
    ]) {
      const split = await box.sh(`cat ${file} | gangsaw - -j7 --events 3 -- ${command}`);
      const serial = await box.sh(`cat ${file} | ${command}`);
      t.equal(split.stdout, serial.stdout, `${command}: the output`);
      t.ok(split.all('work-done').length > 1, `${command}: it ran in several works`);
    }
  },
);
