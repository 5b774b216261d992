// The `console` examples in the manual's pages.
import { cpSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from './box.js';

/** In a console block, `$ ` starts a command and `>` continues it. The lines after it are its stdout. */
export function examplesOf(page) {
  return [...readFileSync(join(ROOT, page), 'utf8').matchAll(/^```console\n([^]*?)^```/gm)]
    .flatMap(([, block]) => block.split(/^\$ /m).slice(1))
    .map((example) => {
      const [, command, output] = /^(.*\n(?:>.*\n)*)([^]*)$/.exec(example);
      return { command: command.replace(/^> ?/gm, ''), output };
    });
}

/** Gives a sandbox the files that examples name, and the package in `packageFolder` to import. */
export function furnishForExamples(box, packageFolder = ROOT) {
  for (const name of ['fixtures', 'worker-bin'])
    cpSync(join(ROOT, name), box.path(name), { recursive: true });
  mkdirSync(box.path('node_modules'));
  symlinkSync(packageFolder, box.path('node_modules/gangsaw'));
}

export async function assertExamples(t, box, page) {
  for (const { command, output } of examplesOf(page)) {
    const { stdout, stderr, status } = await box.sh(command);
    t.equal(stdout, output, `${command.split('\n')[0]}: the output`, { stderr });
    t.equal(status, 0, `${command.split('\n')[0]}: the exit status`);
  }
}
