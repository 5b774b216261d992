import t from 'tap';
import { parseArguments, valuesOf } from '../../dist/lib/src/commands/programs/arguments.js';
import { namedFilesOf } from '../../dist/lib/src/commands/programs/named-files.js';
import { readPathsOf } from '../../dist/lib/src/commands/programs/read-paths.js';
import { shellScriptOf } from '../../dist/lib/src/commands/shell/shell-call.js';
import { programIndexOf } from '../../dist/lib/src/commands/programs/wrappers.js';

const words = (line) => line.split(' ');

t.test('arguments are read as getopt reads them', async (t) => {
  const args = parseArguments(words('-vfa x --file=b -f -v -- -z'), '-v -f= --file=');
  t.strictSame(valuesOf(args, '-f --file'), ['a', '-v', 'b'], 'attached and separate values');
  t.strictSame(args.operands, ['x', '-z'], 'operands, before and after --');
  t.equal(parseArguments(['-vq'], '-v').unknown, '-q', 'an unknown option in a cluster');
  t.strictSame(parseArguments(words('x -v'), '-v', true).operands, ['x', '-v'], 'options end at an operand');
});

t.test('wrappers are skipped', async (t) => {
  t.equal(programIndexOf(words('env -u X A=1 timeout 5 sort')), 6, 'several in a row');
  t.equal(programIndexOf(words('env A=1')), 0, 'one that wraps nothing is the program');
  t.equal(shellScriptOf(words('nice bash -ec cat name')), 'cat', "a wrapped shell's script");
  t.equal(shellScriptOf(words('bash job.sh')), undefined, 'a script in a file is no argument');
});

t.test('the files that a command line names', async (t) => {
  const filesOf = (line) => namedFilesOf(words(line));
  t.strictSame(filesOf('python3.12 -u job').scripts, ['job'], "a versioned interpreter's script");
  t.equal(filesOf('python3 -m pkg.job').pythonModule, 'pkg.job', 'a Python module');
  t.strictSame(filesOf('perl -ne print data').scripts, [], 'no script after an inline program');
  t.strictSame(filesOf('sh -e job').scripts, ['job'], "a shell's -e is no inline program");
  t.strictSame(filesOf('grep -vFf patterns').scripts, ['patterns'], 'a file of patterns');
  t.strictSame(filesOf('jq --rawfile name notes .').scripts, ['notes'], "jq's --rawfile");
  t.strictSame(filesOf('tee copy').written, ['copy'], 'an operand that is written');
  t.strictSame(
    readPathsOf(words('grep pattern data')),
    [{ index: 2, path: 'data', isSurelyRead: true }],
    'a pattern is no path',
  );
});
