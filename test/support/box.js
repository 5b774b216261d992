import { spawn, spawnSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import {
  mkdirSync,
  mkdtempSync,
  readFileSync,
  readdirSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';

// For sandboxes and for the library alike, so that a test which uses up its retries need not wait.
process.env.GANGSAW_RETRY_DELAY = '10ms';

/** Stretches every time-out, for a machine that is emulated. */
export const TIME_FACTOR = Number(process.env.TEST_TIME_FACTOR ?? 1);
export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
export const GANGSAW = join(ROOT, 'dist/gangsaw.cjs');
/** The subcommands that do and do not take a command to split. */
const WITH_COMMAND = 'watch|mapreduce';
const WITHOUT_COMMAND = 'flow|ocr|check|ps|resize|agent|cluster|report';
/** The test runner's variable, and those that would slow every Node and Python. */
const UNSET = { NODE_TEST_CONTEXT: undefined, NODE_EXTRA_CA_CERTS: undefined, PYTHONUNBUFFERED: undefined };
export const ONCE = 'mkdir m 2>/dev/null';
export const testWorker = (name) => join(ROOT, 'test/workers', name);
/** A persistent worker that copies, with the fault named. */
export const persistent = (...fault) => ['--persistent', '--', PYTHON, testWorker('persistent.py'), ...fault];
/** Debian's own, which has pandas, starts quickly, and can be run by any user. */
export const PYTHON = '/usr/bin/python3';

/** For a file whose jobs are too short to be tried beside a lead, and whose tests are about their works. */
export function awaitVerdicts() {
  process.env.GANGSAW_LEAD = '0';
}

export const seq = (count, from = 1) =>
  Array.from({ length: count }, (_, index) => `${from + index}\n`).join('');
export const bytes = (text) => Buffer.from(text, 'latin1');
/** For `t.match`, to which a plain string means any text that holds it. */
export const exactly = (text) => new RegExp(`^${text.replace(/[^\w\s]/g, '\\$&')}$`);
export const lines = (text) => text.split('\n').filter(Boolean);

/** Waits for a condition, and gives its value. */
export async function until(condition, what = String(condition), ms = 30_000) {
  for (const deadline = Date.now() + ms * TIME_FACTOR; Date.now() < deadline; await sleep(10)) {
    const value = await condition();
    if (value) return value;
  }
  throw new Error(`waited in vain for ${what}`);
}

/** Enough of a process that should have gone to tell why it has not. */
function describeProcess(pid) {
  try {
    const read = (name) => readFileSync(`/proc/${pid}/${name}`, 'latin1').replaceAll('\0', ' ');
    return `process ${pid}, in state ${stateOf(pid)} at ${read('wchan')}: ${read('cmdline')}`;
  } catch {
    return `process ${pid}`;
  }
}

/** A process's state letter, or nothing once it is gone. */
export function stateOf(pid) {
  try {
    return /\) (\w)/.exec(readFileSync(`/proc/${pid}/stat`, 'latin1'))[1];
  } catch {
    return undefined;
  }
}

export const isAlive = (pid) => !['Z', 'X', undefined].includes(stateOf(pid));

export function kill(pid, signal = 'SIGKILL') {
  try {
    process.kill(pid, signal);
  } catch (error) {
    if (error.code !== 'ESRCH') throw error;
  }
}

/** A running gangsaw. */
class Run {
  events = [];
  stderr = '';
  #stdout = [];

  constructor(child) {
    this.child = child;
    this.pid = child.pid;
    child.stdin.on('error', () => {});
    child.stdout.on('data', (chunk) => this.#stdout.push(chunk));
    child.stderr.setEncoding('utf8').on('data', (text) => (this.stderr += text));
    let partial = '';
    child.stdio[3].setEncoding('utf8').on('data', (text) => {
      const all = (partial + text).split('\n');
      partial = all.pop();
      for (const line of all) this.events.push(JSON.parse(line));
    });
    this.ended = new Promise((resolve) =>
      child.on('close', (status, signal) => resolve(Object.assign(this, { status, signal }))),
    );
  }

  get raw() {
    return Buffer.concat(this.#stdout);
  }

  get stdout() {
    return this.raw.toString();
  }

  all(name) {
    return this.events.filter(({ event }) => event === name);
  }

  /** The works that have started and not ended. */
  get running() {
    const key = ({ id, start, attempt, slot }) => `${id} ${start} ${attempt} ${slot}`;
    const running = new Map();
    for (const event of this.events) {
      if (event.event === 'work-started') running.set(key(event), event);
      else if (event.event === 'work-done' || event.event === 'work-failed') running.delete(key(event));
    }
    return [...running.values()];
  }

  send(text) {
    this.child.stdin.write(text);
  }

  finish(text) {
    this.child.stdin.end(text);
    return this.ended;
  }
}

/** A script that runs this build, with `flags` where its first word lets them be. */
function launcher(flags) {
  const exec = `exec '${process.execPath}' '${GANGSAW}'`;
  return `#!/bin/sh
case $1 in
  ${WITHOUT_COMMAND}) ${exec} "$@";;
  ${WITH_COMMAND}) name=$1; shift; ${exec} $name ${flags.join(' ')} "$@";;
  *) ${exec} ${flags.join(' ')} "$@";;
esac
`;
}

/** A directory to work in, with a temporary directory of its own, and a mark on every process started from it. */
export class Sandbox {
  #flags;

  /** With `split`, each gangsaw that takes a command on its command line is given --split. */
  constructor(files = {}, { split = false } = {}) {
    this.#flags = split ? ['--split'] : [];
    this.root = realpathSync(mkdtempSync(join(tmpdir(), 'gs-test-')));
    this.dir = join(this.root, 'work');
    this.temp = join(this.root, 'tmp');
    for (const directory of [this.dir, this.temp, join(this.root, 'bin')]) mkdirSync(directory);
    writeFileSync(join(this.root, 'bin/gangsaw'), launcher(this.#flags), { mode: 0o755 });
    symlinkSync(PYTHON, join(this.root, 'bin/python3'));
    this.env = {
      ...process.env,
      ...UNSET,
      PATH: `${this.root}/bin:${process.env.PATH}`,
      TMPDIR: this.temp,
      LC_ALL: 'C.UTF-8',
      SANDBOX_MARK: randomUUID(),
    };
    for (const [name, content] of Object.entries(files)) this.write(name, content);
  }

  path(name) {
    return join(this.dir, name);
  }

  write(name, content) {
    mkdirSync(dirname(this.path(name)), { recursive: true });
    writeFileSync(this.path(name), content);
    return this.path(name);
  }

  read(name) {
    try {
      return readFileSync(this.path(name), 'utf8');
    } catch (error) {
      if (error.code === 'ENOENT') return undefined;
      throw error;
    }
  }

  list(name = '.') {
    return readdirSync(this.path(name)).sort();
  }

  spawn(program, args, options = {}) {
    return new Run(
      spawn(program, args, {
        cwd: this.dir,
        stdio: ['pipe', 'pipe', 'pipe', 'pipe'],
        ...options,
        env: { ...this.env, ...options.env },
      }),
    );
  }

  /** Starts gangsaw with its stdin open, and its events collected unless `events` is false. */
  start(args, { events = true, ...options } = {}) {
    const at = /^(watch|mapreduce|flow|ocr)$/.test(args[0]) ? 1 : 0;
    const flags = [
      ...(events ? ['--events', '3'] : []),
      ...(WITHOUT_COMMAND.split('|').includes(args[0]) ? [] : this.#flags),
    ];
    return this.spawn(process.execPath, [GANGSAW, ...args.toSpliced(at, 0, ...flags)], options);
  }

  run(args, { stdin, ...options } = {}) {
    return this.start(args, options).finish(stdin);
  }

  /** A bash script, in which `gangsaw` is on the path. */
  sh(script, options) {
    return this.spawn('bash', ['-c', script], options).finish();
  }

  /** A command line for a copy of the build that any user can run: the checkout, and Node itself, may be closed to others. */
  openCopy() {
    const modules = fileURLToPath(new URL('..', import.meta.resolve('koffi')));
    const copy = `mkdir -p g/node_modules; cp -r ${ROOT}/{dist,package.json} ${process.execPath} g; cp -r ${modules}/{koffi,@koromix} g/node_modules; chmod -R a+rwX ${this.root}`;
    spawnSync('bash', ['-c', copy], { cwd: this.dir });
    return 'g/node g/dist/gangsaw.cjs';
  }

  /** A prefix for a command that must not have root's exemption from limits. */
  asAnotherUser(uid) {
    return process.getuid() === 0 ? `setpriv --reuid=${uid} --regid=${uid} --clear-groups` : '';
  }

  survivors() {
    return readdirSync('/proc')
      .filter((pid) => {
        try {
          return (
            /^\d+$/.test(pid) &&
            readFileSync(`/proc/${pid}/environ`, 'latin1').includes(this.env.SANDBOX_MARK)
          );
        } catch {
          return false;
        }
      })
      .map(Number);
  }

  /** The processes and temporary files that are still there after two seconds. */
  async leftovers() {
    const look = () => [...this.survivors().map(describeProcess), ...readdirSync(this.temp)];
    await until(() => look().length === 0, 'everything to be gone', 2000).catch(() => {});
    return look();
  }

  remove() {
    for (const pid of this.survivors()) kill(pid);
    rmSync(this.root, { recursive: true, force: true });
  }
}

/** The manager's own peak memory, in MiB, watched until it ends. */
export async function peakMiB(run, pid = run.pid) {
  let peak = 0;
  await until(
    () => {
      try {
        peak = Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'latin1'))[1]) / 1024;
        return false;
      } catch {
        return true;
      }
    },
    'the manager to end',
    110_000,
  );
  await run.ended;
  return peak;
}
