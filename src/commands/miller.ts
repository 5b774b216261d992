import { has, parseArguments, type Arguments } from './arguments.js';
import type { Form } from './table.js';

export const MILLER_OPTIONS =
  '--csv --tsv --icsv --itsv --ocsv --otsv --ojsonl --c2t --t2c --c2l --t2l -c -t --fs= --ifs= --ofs= --quote-all --quote-original --lazy-quotes -S --infer-none';

/** The verbs that treat each record by itself, with their options that keep it so. */
const VERBS = new Map(
  Object.entries({
    cat: '',
    cut: '-f= -o -x -r --complement',
    rename: '-r -g',
    reorder: '-f= -e',
    grep: '-i -v -a',
    filter: '-x',
    put: '',
    'sort-within-records': '-r',
    'fill-empty': '-v= -S --only-if-blank',
    sec2gmt: '',
    label: '',
  }),
);
/** What makes an expression remember, count, print, or give records different columns. */
const BEYOND_ONE_RECORD =
  /[@{]|\$[*[]|\b(F?NR|emit\w*|tee|dump|e?printn?|unset|urand\w*|split\w*|json_decode|map\w+|M_\w+)\b/;

/** Miller prints no header when it has no record, so running it on the header alone would teach nothing. */
export function millerForm(args: Arguments): Form | string {
  if (!has(args, '--csv --tsv --icsv --itsv --c2t --t2c --c2l --t2l -c -t'))
    return 'on input other than CSV or TSV';
  for (const [verb = '', ...words] of args.operands
    .join('\0')
    .split('\0then\0')
    .map((step) => step.split('\0'))) {
    const options = VERBS.get(verb);
    if (options === undefined) return verb;
    const { unknown, operands } = parseArguments(words, options);
    if (unknown !== undefined) return `${verb} ${unknown}`;
    if (
      operands.length >
      (['cat', 'cut', 'reorder', 'sort-within-records', 'fill-empty'].includes(verb) ? 0 : 1)
    )
      return 'with a file of its own';
    if ((verb === 'put' || verb === 'filter') && BEYOND_ONE_RECORD.test(operands.join(' ')))
      return `${verb} with that expression`;
  }
  const printsHeader = has(args, '--csv --tsv --ocsv --otsv --c2t --t2c -c -t') && !has(args, '--ojsonl');
  return { splits: 'each', needs: 'table', outputHeader: printsHeader ? 1 : 0 };
}
