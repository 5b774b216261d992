/**
 * Every signal but SIGKILL shows its sender to a tracer. Whether a script has sent a SIGKILL itself can be
 * told only from the words that it was started with.
 */
import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { MiB } from '../../model/limits.js';
import { textAt } from '../files/try-file.js';

/** `kill -9`, `pkill -KILL`, `kill -s "$signal"`, or Perl's `kill 9, …`. */
const SENDS_SIGKILL = /\b(p?kill|killall)\b( 9,|[^\n;|&]*(\s-(n\s*|s\s*)?(9\b|"?\$[a-z{])|KILL\b))/;
const COMMENT = /(^|\s)#.*/g;
const SCRIPT_BYTES_MAX = MiB;

/** Whether a shell's script, in its arguments or in the file that they name, has a `kill -9`. */
export function hasHardKill(argv: readonly string[], directory: string): boolean {
  const words = argv.slice(1);
  const file = words.map((word) => resolve(directory, word)).find(mayBeScript);
  const texts = [words.join(' '), file === undefined ? '' : textAt(file)];
  return texts.some((text) => SENDS_SIGKILL.test(text.replace(COMMENT, '')));
}

/** For the arguments of `timeout`: whether it ends its command by SIGKILL, with no other signal first. */
export function timesOutByKill(argv: readonly string[]): boolean {
  return /^\S+( -\S+( [\d.]+[smhd]?)?)*? (-s ?|--signal[= ])((SIG)?KILL|9) /i.test(argv.join(' '));
}

function mayBeScript(path: string): boolean {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    return stats?.isFile() === true && stats.size <= SCRIPT_BYTES_MAX;
  } catch {
    return false;
  }
}
