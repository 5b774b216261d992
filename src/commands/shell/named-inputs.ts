import { parse } from 'unbash';
import { descendantsOf } from './syntax.js';

/** A word that the shell expands to file names, and that has no quote, escape or variable. */
const PLAIN_GLOB = /^[^'"\\$`]*[*?[][^'"\\$`]*$/;
/** Between the words of an inner script, as after `sh -c`. */
const INNER_BREAK = /[\s;|&<>()'"]+/;
const GLOB_PIECE = /\[[^\]/]+\]|[^\w]/g;

/** Whether each of these paths is a word of the script, or matches one of its globs. */
export function scriptNamesAll(script: string, paths: readonly string[]): boolean {
  const words = descendantsOf(parse(script)).filter((node) => node.type === 'Word');
  const values = new Set(words.flatMap(({ value }) => [value, ...value.split(INNER_BREAK)]));
  const globs = words.filter(({ text }) => PLAIN_GLOB.test(text)).map(({ text }) => patternOf(text));
  return paths.every((path) => values.has(path) || globs.some((glob) => glob.test(path)));
}

/** A bracket expression is taken to match any one character. */
function patternOf(glob: string): RegExp {
  const source = glob.replace(GLOB_PIECE, (piece) => {
    if (piece === '*') return '[^/]*';
    return piece === '?' || piece.length > 1 ? '[^/]' : `\\${piece}`;
  });
  return new RegExp(`^${source}$`);
}
