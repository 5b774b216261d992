import { cpSync, readFileSync, rmSync } from 'node:fs';
import { join, relative } from 'node:path';
import { ROOT, test } from './sandbox.js';

const OTHER_UID = 54_321;
/** Debian's own, which any user can run. */

/** Runs commands confined in a sandbox, as the tests' own user or as another. */
export class Confined {
  #box;
  #prefix = '';
  #defaults;
  #runner = [process.execPath, join(ROOT, 'test/support/run-confined.js')];

  /** `defaults` are options for every run. */
  constructor(box, { asAnotherUser = false, ...defaults } = {}) {
    this.#defaults = defaults;
    this.#box = box;
    this.reportFile = join(box.root, 'report.json');
    if (!asAnotherUser) return;
    cpSync(this.#runner[1], box.path('g/test/support/run-confined.js'));
    box.openCopy();
    this.#prefix = box.asAnotherUser(OTHER_UID);
    this.#runner = [box.path('g/node'), box.path('g/test/support/run-confined.js')];
  }

  /** The words that confine the command that follows them. */
  words(options = {}) {
    return [...this.#runner, this.reportFile, JSON.stringify({ ...this.#defaults, ...options })];
  }

  /** Runs a command as this user, unconfined, on real pipes. */
  plain(argv, { stdin, env } = {}) {
    const onPipes = '{ cat | "$@" 2>&3 3>&- | cat >&4; } 3>&1 | cat >&2';
    const script = `exec ${this.#prefix} bash -c 'exec 4>&1; ${onPipes}' - "$@"`;
    return this.#box.spawn('bash', ['-c', script, '-', ...argv], { env }).finish(stdin);
  }

  /**
   * A string is a bash script. Each change is given as `how path`, and `texts` has what it has left in each file.
   */
  async run(command, { stdin, env, before = [], ...options } = {}) {
    const argv = typeof command === 'string' ? ['bash', '-c', command] : command;
    rmSync(this.reportFile, { force: true });
    const { stdout, stderr } = await this.plain([...before, ...this.words(options), ...argv], { stdin, env });
    const { changes = [], texts = [], ...report } = JSON.parse(readFileSync(this.reportFile, 'utf8'));
    const nameOf = (path) => (path.startsWith(this.#box.dir) ? relative(this.#box.dir, path) : path);
    return {
      ...report,
      stdout,
      stderr,
      changes: changes.map(({ how, path }) => `${how} ${nameOf(path)}`),
      texts: Object.fromEntries(texts.map(([path, text]) => [nameOf(path), text])),
    };
  }
}

/** A test for each way in which a call can reach the manager. `body` is also given a `Confined`. */
export function testEachTrap(name, files, body) {
  for (const trap of ['listener', 'ptrace'])
    test(`${name} (${trap})`, files, (t, box) => body(t, box, new Confined(box, { trap })));
}
