import { basename } from 'node:path';
import { parse } from 'unbash';
import { shellQuote } from '../../model/text.js';
import { shellCallOf, type ShellCall } from '../shell-call.js';
import { programIndexOf } from '../wrappers.js';
import { codeOf, withStackOfFile } from './call-stack.js';
import { FILE_STATUS_PRELUDE } from './prelude.js';
import { traitsOf } from './script-traits.js';

export interface ScriptFile {
  /** For a program, where `PATH` has led. */
  readonly path: string;
  readonly bytes: Buffer;
}

/**
 * Gives nothing where there is no script that could be passed as an argument.
 * A `program` is one that the command runs by its `#!` line.
 */
export type ReadScript = (name: string, role: 'program' | 'argument') => ScriptFile | undefined;

/** A command that means the same as one that runs a script file, and has the file's text as an argument. */
export interface InlinedFile {
  /** The script is followed by the file's path, which is its `$0`. */
  readonly argv: readonly string[];
  /** Where the file was named in the given command. Everything new in `argv` starts here. */
  readonly fileIndex: number;
  /** Shell text for the start of the script, which runs the file itself if that now has other bytes. */
  readonly guard: string;
}

/** The interpreter, and the one argument that the kernel would pass it. */
const SHEBANG = /^#![ \t]*(\S+)[ \t]*(.*?)[ \t]*\n/;
/** What decoding makes of a byte that is not UTF-8. */
const REPLACEMENT_CHARACTER = '\ufffd';
const CKSUM_POLYNOMIAL = 0x04c11db7;

/** For `sh job.sh` or `./job.sh`. Unset where the script could tell the difference. */
export function inlinedFileOf(given: readonly string[], readScript: ReadScript): InlinedFile | undefined {
  const programIndex = programIndexOf(given);
  // After `env -C`, a path leads somewhere else, and so may a name after `env -i` or `env PATH=…`.
  if (given.slice(0, programIndex).some((word) => /^(-C|--chdir|-i?$|PATH=)/.test(word))) return undefined;
  const givenCall = shellCallOf(given);
  if (givenCall?.from === 'argument') return undefined;
  const fileIndex = givenCall?.scriptIndex ?? programIndex;
  const file = readScript(given[fileIndex] ?? '', givenCall ? 'argument' : 'program');
  if (!file) return undefined;
  const interpreter = givenCall ? [] : interpreterOf(file.bytes.toString());
  const argv = given.toSpliced(fileIndex, 1, ...interpreter, file.path);
  const call = shellCallOf(argv);
  const pathIndex = fileIndex + interpreter.length;
  if (call?.from !== 'file' || call.scriptIndex !== pathIndex || argv[pathIndex - 1] === '--')
    return undefined;
  const script = inlineTextOf(file, call, readScript);
  if (script === undefined) return undefined;
  const shell = given.slice(programIndex, fileIndex).map(shellQuote).join(' ');
  const hasSameBytes = `[ "$(command -p cksum <"$0")" = '${cksumOf(file.bytes)}' ]`;
  const guard = `{ ${hasSameBytes}; } 2>/dev/null || exec ${shell} "$0" "$@"; `;
  return { argv: argv.toSpliced(pathIndex, 0, '-c', script), fileIndex, guard };
}

function interpreterOf(text: string): string[] {
  const [, interpreter, argument = ''] = SHEBANG.exec(text) ?? [];
  // A file with no `#!` line is run by a shell.
  if (interpreter === undefined) return ['/bin/sh'];
  if (/^-{0,2}$/.test(argument)) return [interpreter];
  const isSplit = basename(interpreter) === 'env' && /^-S[\w\s=/.-]+$/.test(argument);
  return [interpreter, ...(isSplit ? argument.slice(2).trim().split(/\s+/) : [argument])];
}

function inlineTextOf(file: ScriptFile, call: ShellCall, readScript: ReadScript): string | undefined {
  const text = file.bytes.toString();
  if (text.includes(REPLACEMENT_CHARACTER) && codeOf(text).includes(REPLACEMENT_CHARACTER)) return undefined;
  // Only bash has a call stack, and `sh` is bash on some systems.
  if (call.shell !== 'bash' && !/BASH_|FUNCNAME/.test(text)) return text;
  const script = withStackOfFile(text, file.path, (path) => readScript(path, 'argument')?.bytes.toString());
  if (script === undefined || call.shell !== 'bash') return script;
  const traits = traitsOf(parse(script), script);
  const alwaysExitsOnError = (call.exitsOnError || traits.startsWithErrexit) && !traits.endsErrexit;
  if (alwaysExitsOnError || !(call.failsOnUnset || traits.mayFailOnUnset)) return script;
  return traits.trapsExit ? undefined : FILE_STATUS_PRELUDE + script;
}

/** What POSIX `cksum` prints: a CRC of the bytes and of their count, and the count. */
function cksumOf(bytes: Buffer): string {
  const countBytes: number[] = [];
  for (let rest = bytes.length; rest > 0; rest >>>= 8) countBytes.push(rest & 0xff);
  let crc = 0;
  for (const byte of [...bytes, ...countBytes]) {
    crc ^= byte << 24;
    for (let bit = 0; bit < 8; bit++) crc = crc < 0 ? (crc << 1) ^ CKSUM_POLYNOMIAL : crc << 1;
  }
  return `${~crc >>> 0} ${bytes.length}`;
}
