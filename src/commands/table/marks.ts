// The table's rows describe one maker's programs: GNU's, where GNU has one. Such a program is known by texts
// that are compiled into it, wherever it is installed, and without being run.

/** With its NUL, so that it is a whole C string, and no sentence about GNU in another maker's program. */
const COREUTILS = 'GNU coreutils\0';
const GNU_GREP = ['GNU grep\0'];

/** The texts that a program's file holds, by its name. One tells the maker, and one which tool it is. */
export const MARKS: ReadonlyMap<string, readonly string[]> = new Map([
  ['cat', [COREUTILS, 'show-nonprinting']],
  ['cut', [COREUTILS, 'only-delimited']],
  ['head', [COREUTILS, 'Print the first']],
  ['nl', [COREUTILS, 'body-numbering']],
  ['sort', [COREUTILS, 'field-separator']],
  ['tail', [COREUTILS, 'max-unchanged-stats']],
  ['tr', [COREUTILS, 'squeeze-repeats']],
  ['uniq', [COREUTILS, 'all-repeated']],
  ['wc', [COREUTILS, 'max-line-length']],
  ['grep', GNU_GREP],
  ['ggrep', GNU_GREP],
  ['rg', ['ripgrep']],
  ['rev', ['Reverse lines characterwise']],
  ['gzip', ['bug-gzip@gnu.org']],
  ['pigz', ['Usage: pigz']],
  ['bzip2', ['block-sorting file compressor']],
  ['xz', ['XZ Utils', 'Compress or decompress']],
  ['zstd', ['Yann Collet', 'ultra']],
]);

/** The scripts that run the `grep` on PATH. */
export const GREP_SCRIPTS: ReadonlySet<string> = new Set(['egrep', 'fgrep', 'zgrep']);

/** The variable that gives a program options which are not among its arguments, by the program's name. */
export const OPTION_VARIABLES: ReadonlyMap<string, string> = new Map([
  ['grep', 'GREP_OPTIONS'],
  ['rg', 'RIPGREP_CONFIG_PATH'],
]);
