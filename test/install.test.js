import tap from 'tap';
import { ROOT, exactly, seq, test } from './support/sandbox.js';

const FILES = {
  f: seq(9),
  'app/package.json': '{"type":"module"}',
  'app/main.ts': `import { Manager, mapReduce, type Summary } from 'gangsaw';
    const manager = new Manager({ workers: 2 });
    const summary: Summary = await manager.submit('../f').summary;
    await manager.close();
    // @ts-expect-error The types are real.
    export const wrong = (): Manager => new Manager({ workers: 'two' });
    console.log(summary.lines, (await mapReduce({ input: '../f', module: 'word-count' })).text?.length);`,
};

/** With every compiler replaced by a program that fails. */
const install = (source, flags) => `set -e
  for tool in cc c++ gcc g++ clang make cmake; do printf '#!/bin/sh\nexit 1\n' >../bin/$tool; chmod +x ../bin/$tool; done
  rm ../bin/gangsaw; mkdir npm-tmp
  (
    export TMPDIR=$PWD/npm-tmp NODE_EXTRA_CA_CERTS='${process.env.NODE_EXTRA_CA_CERTS ?? ''}' npm_config_prefer_offline=true
    ${source}
    npm install --global --prefix global ${flags} "$source"
  ) >&2
  global/bin/gangsaw f -c 'grep 5 | cat'
  global/bin/gangsaw f | jq .words
  global/bin/gangsaw f --events e --persistent -- sh global/lib/node_modules/gangsaw/worker-bin/upper.sh | wc -l
  global/bin/gangsaw report e -o report.html >/dev/null
  cd app; ln -s ../global/lib/node_modules
  types='--typeRoots node_modules/gangsaw/node_modules/@types --types node'
  ${ROOT}/node_modules/.bin/tsc --strict --module nodenext --target es2023 $types main.ts; node main.js`;

// Packing builds, which must not happen in the checkout that the other tests are using.
const PACK = `mkdir copy; git -C ${ROOT} ls-files -z --cached --others --exclude-standard | tar -C ${ROOT} --null --ignore-failed-read -cT - | tar -xC copy
  ln -s ${ROOT}/node_modules copy/; (cd copy; npm pack); source=$(echo $PWD/copy/gangsaw-*.tgz)`;

tap.jobs = 2;

for (const [name, script] of [
  ['its tarball', install(PACK, '')],
  ['a git URL', install(`source=git+file://${ROOT}`, '--install-links')],
]) {
  const body = async (t, box) => {
    const run = await box.sh(script);
    t.match(
      run,
      { stdout: exactly('5\n9\n9\n9 36\n'), status: 0 },
      run.status === 0 ? 'all work' : run.stderr,
    );
  };
  // An install from git fetches the build's tools and builds.
  test(`it installs from ${name}, as a command and as a typed library`, FILES, body, { timeout: 800_000 });
}
