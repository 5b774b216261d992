// Each input here takes milliseconds to read in linear time, and from minutes to years otherwise.
// So nothing is timed: a limit on CPU time ends a process that would not finish.
import { ROOT, test } from './support/sandbox.js';

const CPU_LIMIT = 'ulimit -t 20';

test('--merge sum reads long runs of spaces and digits', { f: 'a\nb\n' }, async (t, box) => {
  const sum = () =>
    box.sh(`${CPU_LIMIT}; gangsaw f --range-size 1 --split --merge sum -c 'cat >/dev/null; cat line'`);
  for (const [name, text] of Object.entries({ spaces: ' '.repeat(2e6), digits: '1'.repeat(2e6) })) {
    box.write('line', `${text}x 21\n`);
    t.ok((await sum()).stdout === `${text}x 42\n`, `the sum after two million ${name}`);
  }
  box.write('line', '1'.repeat(2e6));
  t.match((await sum()).stderr, 'a number of over 100,000 digits', 'a huge number is refused');
});

/** A module of the library, an expression over it as `m`, and that expression's value. */
const CASES = {
  'a message of Redis URLs': ['model/text', `m.withoutPasswords('redis://'.repeat(2e5)).length`, 16e5],
  'a duration of digits': ['model/units', `m.parseDuration('0'.repeat(1e6) + '.5')`, 500],
  'a duration that is none': ['model/units', `m.parseDuration('1'.repeat(1e6) + '!')`, /not a duration/],
  'an unclosed awk pattern': [
    'commands/awk/objection',
    `m.judgeAwkProgram('/' + '[a]'.repeat(99)).kind`,
    /unclosedLiteral/,
  ],
  'an unclosed awk class': [
    'commands/awk/objection',
    `m.judgeAwkProgram('/[' + '[:a:]'.repeat(99)).kind`,
    /unclosedLiteral/,
  ],
  'an unclosed awk string': [
    'commands/awk/objection',
    `m.judgeAwkProgram('"' + '\\\\"'.repeat(5e5)).kind`,
    /unclosedLiteral/,
  ],
  'many awk variables': [
    'commands/awk/objection',
    `m.judgeAwkProgram('{' + Array.from({ length: 5e4 }, (_, n) => 'v' + n + '=1;').join('') + 'print n++}').name`,
    /^n\n/,
  ],
  'many uses of an awk variable': [
    'commands/awk/objection',
    `m.judgeAwkProgram('{' + 'a++;'.repeat(1e5) + '}')`,
    /lines/,
  ],
  'a Perl program of sorts': ['commands/stage', `m.stageOf(['perl', '-e', 'sort'.repeat(3e5)]).name`, /perl/],
  'a Perl loop of many variables': [
    'commands/stage',
    `m.stageOf(['perl', '-ne', '{my ($a, $b) = ($1, "$c"); '.repeat(3e4)]).name`,
    /perl/,
  ],
  'a pipeline of many stages': [
    'manager/command/command-spec',
    `await m.commandSpecOf({ script: 'sed p | '.repeat(1e4) + 'sort' }).then(async (whole) => {
      const { analysis } = whole.splitRequest.command;
      const { specsToTry } = await import('${ROOT}dist/lib/src/manager/command/division-specs.js');
      const specs = await specsToTry({ whole, analysis, pipeline: analysis.pipeline, options: {} });
      return specs[0].division.leading.length;
    })`,
    1e4,
  ],
  'an unclosed jq string': ['commands/stage', `m.stageOf(['jq', '"' + '\\\\"'.repeat(5e5)]).name`, /jq/],
  'a reply that comes a byte at a time': [
    'protocol/frames',
    `((decoder) => [...('data' + ' '.repeat(6e4) + '0\\n').repeat(9) + 'done\\n']
      .flatMap((character) => [...decoder.decode(Buffer.from(character))])[0].kind)(new m.ReplyDecoder())`,
    /done/,
  ],
};

test('long arguments and replies are read in linear time', {}, async (t, box) => {
  for (const [name, [module, expression, expected]] of Object.entries(CASES)) {
    box.write(
      'case.mjs',
      `import * as m from '${ROOT}dist/lib/src/${module}.js';
      try { console.log(${expression}); } catch (error) { console.log(error.message.slice(-80)); }`,
    );
    const { stdout } = await box.sh(`${CPU_LIMIT}; '${process.execPath}' case.mjs`);
    t.match(stdout, typeof expected === 'number' ? new RegExp(`^${expected}\n`) : expected, name);
  }
});

const TORN_JSON = `"${'\\"'.repeat(32_000)}\n`;

test('samples and directives are read in linear time', { f: TORN_JSON }, async (t, box) => {
  const jq = await box.sh(
    `${CPU_LIMIT}; gangsaw ${'f '.repeat(30)} -- jq -R length; gangsaw ${'f '.repeat(30)} -q --retries 0 -- jq .`,
  );
  t.equal(jq.stdout, '64001\n'.repeat(30), 'jq on lines of escaped quotes');
  t.ok(jq.status > 0 && jq.status < 125, "jq's own failure on them, and no kill");
  box.write('slashes', `${'a/'.repeat(32_000)} x\n`.repeat(30));
  t.equal((await box.sh(`${CPU_LIMIT}; gangsaw <slashes`)).status, 2, 'data of slashes, given as directives');
  box.write('spaces.flow', `a${' '.repeat(30_000)}:${' '.repeat(30_000)}{\n`);
  const flow = await box.sh(`${CPU_LIMIT}; gangsaw flow spaces.flow`);
  t.match(flow.stderr, 'is not of the form id:class', "a flow's line of spaces");
});
