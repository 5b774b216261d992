// Runs a command confined, on this process's own stdin, stdout and stderr, with stderr also as descriptor 77.
// Usage: run-confined.js REPORT_FILE OPTIONS_AS_JSON COMMAND...
import { readFileSync, writeFileSync } from 'node:fs';
import { environmentOf } from '../../dist/lib/src/posix/processes/child.js';
import { Confinement } from '../../dist/lib/src/posix/confinement/confinement.js';
import { confinementSupport } from '../../dist/lib/src/posix/confinement/support.js';
import { Guard } from '../../dist/lib/src/posix/processes/guard.js';
import { expectChild, whenExited } from '../../dist/lib/src/posix/processes/reaper.js';

const [reportFile, options, ...argv] = process.argv.slice(2);
const { abi = Infinity, limits, seesOwnChanges, skipsProbe, trap } = JSON.parse(options);

async function run(kernel) {
  const guard = Guard.hold();
  const confinement = new Confinement({ kernel, guard, limits, seesOwnChanges });
  try {
    expectChild();
    const fds = new Map([0, 1, 2].entries()).set(77, 2);
    const pid = confinement.spawn(argv, [...environmentOf(process.env), guard.mark], fds);
    const exit = await new Promise((resolve) => whenExited(pid, resolve));
    const report = await confinement.end();
    const textOf = ({ location, from }) => readFileSync(location, 'latin1').slice(from);
    const written = report.files.filter(({ kind }) => ['written', 'replaced', 'appended'].includes(kind));
    const texts = written.map((file) => [file.path, textOf(file)]);
    return { ...report, texts, exit, kernel };
  } catch (error) {
    return { error: error.message };
  } finally {
    await confinement.remove();
    await guard.release();
  }
}

async function result() {
  if (skipsProbe) return run({ trap: 'listener', landlockAbi: 1 });
  const support = confinementSupport();
  if (support.kind === 'unsupported') return { unsupported: support.reason };
  if (trap === 'ptrace') return run({ ...support.kernel, trap, landlockAbi: 0 });
  return run({ ...support.kernel, landlockAbi: Math.min(abi, support.kernel.landlockAbi) });
}

writeFileSync(reportFile, JSON.stringify(await result()));
// A failed spawn leaves the reaper's timer running.
process.exit();
