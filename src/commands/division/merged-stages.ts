// The stages that need the whole input, but that each work can do a part of, for a merge to finish.
import { has, parseArguments, readArguments, valuesOf, type Arguments } from '../programs/arguments.js';
import type { Numbering } from '../splitting.js';
import { splittingOf, type Call, type Stage } from '../stage.js';
import { isAwk } from '../table/awk.js';
import { GREP } from '../table/grep.js';
import { SORT_OPTIONS } from '../table/text-tools.js';
import { squeezedNewlineOf } from '../table/tr.js';
import { awkTotals } from './awk-totals.js';
import { textWith } from './call.js';
import type { MergedStages, MergeSite } from './merge-site.js';

const LINES = { reads: 'lines' } as const;
/** sort's options that can be put on a key, by the letter that stands for each there. */
const ORDERINGS = {
  f: '-f --ignore-case',
  g: '-g --general-numeric-sort',
  h: '-h --human-numeric-sort',
  n: '-n --numeric-sort',
  V: '-V --version-sort',
};
const REVERSE = '-r --reverse';
const SORT_RESOURCES = ['-S', '-T', '--buffer-size', '--temporary-directory', '--parallel'];

/** The stages whose merges rest on POSIX alone. The others imitate GNU's programs, or use their options. */
const PORTABLE_MERGES = new Set(['head', 'tail', 'tr']);

/** The ways to merge at this place, best first. */
export function mergesAt(site: MergeSite): MergedStages[] {
  const [stage] = site.stages;
  if (!stage) return [];
  const splitting = stage.verdict.kind === 'vouched' ? stage.verdict.splitting : undefined;
  if (splitting?.merge === 'sum')
    return [{ inWorks: [stage.text], splitting, merge: { kind: 'sum' }, stageCount: 1, givesStatus: true }];
  const { call } = stage;
  if (call && isAwk(stage)) return [awkTotals(call, site.leading)].filter((merged) => merged !== undefined);
  if (!call || (stage.origin !== 'reference' && !PORTABLE_MERGES.has(stage.name))) return [];
  return mergesOfCall(stage, call, site).filter((merged) => merged !== undefined);
}

function mergesOfCall(stage: Stage, call: Call, site: MergeSite): (MergedStages | undefined)[] {
  switch (stage.name) {
    case 'sort':
      return [counted(call, site) ?? sorted(stage, call, site)];
    case 'head':
      return first(stage, site);
    case 'tail':
      return [last(stage)];
    case 'uniq':
      return [uniqSeams(stage)];
    case 'tr':
      return [squeezeSeams(stage, call)];
    case 'nl':
    case 'cat':
      return [numbered(stage.name, call)];
    case 'grep':
    case 'egrep':
    case 'fgrep':
      return [grepMerge(stage, call, site)];
    default:
      return [];
  }
}

/** Runs gangsaw's own line counter, under the same locale as the sort that follows it. */
function tally({ prefix }: Call, mode: 'count' | 'distinct'): string {
  return `${prefix}"$GANGSAW_NODE" --v8-pool-size=1 "$GANGSAW_TALLY" ${mode}`;
}

/** Puts a sort's temporary files in its work's scratch directory, which is removed however that ends. */
function inScratch(sort: string, { namesTmpdir }: MergeSite): string {
  return namesTmpdir ? sort : `TMPDIR="$GANGSAW_SCRATCH" ${sort}`;
}

/** `sort | uniq`, where the sort's key is the whole line. */
function counted(call: Call, site: MergeSite): MergedStages | undefined {
  const { stages, sortArgvOf } = site;
  const printsCounts = uniqPrintsCounts(stages[1]);
  const resourceOptions = SORT_RESOURCES.map((name) => `${name}=`);
  const args = readArguments(
    call.words,
    [...Object.values(ORDERINGS), REVERSE, ...resourceOptions].join(' '),
  );
  if (printsCounts === undefined || !args) return undefined;
  const reverse = has(args, REVERSE) ? 'r' : '';
  const letters = Object.entries(ORDERINGS).flatMap(([letter, names]) => (has(args, names) ? [letter] : []));
  // The line follows its count and a tab. The last key does what sort's last resort would do without -s.
  const keys = [...(letters.length > 0 ? [`-k2${letters.join('')}${reverse}`] : []), `-k2${reverse}`];
  const resources = SORT_RESOURCES.flatMap((name) => valuesOf(args, name).flatMap((value) => [name, value]));
  const sort = textWith(call, [...resources, '-s', '-t', '\t', ...keys]);
  return {
    inWorks: [tally(call, 'count'), inScratch(sort, site)],
    splitting: LINES,
    merge: { kind: 'counted', argv: sortArgvOf(sort), printsCounts },
    stageCount: 2,
    usesTally: true,
  };
}

function sorted(stage: Stage, call: Call, site: MergeSite): MergedStages | undefined {
  const { stages, sortArgvOf } = site;
  const splitting = splittingOf(stage);
  if (splitting?.merge !== 'sorted') return undefined;
  const args = parseArguments(call.words, SORT_OPTIONS);
  const options = call.words.filter((_, index) => !args.nonOptionIndexes.includes(index));
  const readsLines = splitting.reads === 'lines';
  const distinct = readsLines && has(args, '-u --unique') ? [tally(call, 'distinct')] : [];
  // A line that is not among its work's first or last few is not among the whole input's either.
  const next = stages[1];
  const cutter = readsLines && next && endOf(next)?.unit === 'lines' ? [next.text] : [];
  return {
    inWorks: [...distinct, inScratch(stage.text, site), ...cutter],
    usesTally: distinct.length > 0,
    splitting,
    merge: { kind: 'sorted', argv: sortArgvOf(textWith(call, options)) },
    stageCount: 1,
  };
}

/** How much `head` or `tail` keeps. Unset for any other stage, and for a count such as `-n -2` or `-n +2`. */
function endOf({ name, call }: Stage): { count: number; unit: 'lines' | 'bytes' } | undefined {
  if (!call || (name !== 'head' && name !== 'tail')) return undefined;
  const form = /^(?:(?:-|-n ?|--lines[= ]|(?<bytes>-c ?|--bytes[= ]))(?<count>[1-9]\d{0,14}))?$/;
  const groups = form.exec(call.words.join(' '))?.groups;
  const namesFile = call.words.some((word) => word === '' || word.includes(' '));
  if (!groups || namesFile) return undefined;
  return { count: Number(groups.count ?? 10), unit: groups.bytes === undefined ? 'lines' : 'bytes' };
}

function first(stage: Stage, { leading }: MergeSite): MergedStages[] {
  const end = endOf(stage);
  if (!end) return [];
  const inMerge: MergedStages = {
    inWorks: [],
    splitting: {},
    merge: { kind: 'first', ...end },
    stageCount: 1,
  };
  // A program that the table does not know may take a closed pipe for an error, as Python does.
  const mayClosePipe = leading.every(splittingOf);
  return mayClosePipe ? [{ ...inMerge, inWorks: [stage.text], endsEarly: true }, inMerge] : [inMerge];
}

/** The same `tail` then runs serially, on the works' last lines. */
function last(stage: Stage): MergedStages | undefined {
  const end = endOf(stage);
  if (!end) return undefined;
  const splitting = end.unit === 'lines' ? LINES : {};
  return { inWorks: [stage.text], splitting, merge: { kind: 'concat' }, stageCount: 0 };
}

/** Unset unless the stage is GNU's `uniq` or `uniq -c`. */
function uniqPrintsCounts(stage: Stage | undefined): boolean | undefined {
  if (stage?.name !== 'uniq' || stage.origin !== 'reference' || !stage.call) return undefined;
  const args = readArguments(stage.call.words, '-c --count');
  return args && args.options.size > 0;
}

function uniqSeams(stage: Stage): MergedStages | undefined {
  const hasCounts = uniqPrintsCounts(stage);
  if (hasCounts === undefined) return undefined;
  return { inWorks: [stage.text], splitting: LINES, merge: { kind: 'uniq', hasCounts }, stageCount: 1 };
}

function squeezeSeams(stage: Stage, { words }: Call): MergedStages | undefined {
  const byte = squeezedNewlineOf(words);
  if (byte === undefined) return undefined;
  return { inWorks: [stage.text], splitting: LINES, merge: { kind: 'squeezed', byte }, stageCount: 1 };
}

/** Whether each form skips empty lines, by its words. */
const NUMBERINGS = new Map([
  ['nl', true],
  ['nl -ba', false],
  ['nl -b a', false],
  ['cat -n', false],
  ['cat -b', true],
]);

function numbered(as: Numbering['as'], { words }: Call): MergedStages | undefined {
  const skipsEmpty = NUMBERINGS.get([as, ...words].join(' '));
  if (skipsEmpty === undefined) return undefined;
  return { inWorks: [], splitting: {}, merge: { kind: 'numbered', as, skipsEmpty }, stageCount: 1 };
}

/** `grep -n` and `grep -m`. */
function grepMerge(stage: Stage, { words }: Call, { leading }: MergeSite): MergedStages | undefined {
  const args = readArguments(words, `${GREP.options} -n --line-number -m= --max-count=`, GREP.textOperands);
  if (!args || has(args, '-c --count -z --null-data')) return undefined;
  const stopsAtNul = has(args, '-a --text') ? undefined : 'printingParts';
  const common = {
    inWorks: [stage.text],
    splitting: { ...LINES, stopsAtNul },
    stageCount: 1,
    givesStatus: true,
  } as const;
  const limit = valuesOf(args, '-m --max-count');
  if (limit.length === 0) {
    const seesInputLines = leading.every((earlier) => splittingOf(earlier)?.copiesInput);
    return seesInputLines && startsLinesWithNumbers(args)
      ? { ...common, merge: { kind: 'offset' } }
      : undefined;
  }
  const printsWholeLines = !has(args, '-o --only-matching -n --line-number');
  if (!/^[1-9]\d{0,14}$/.test(limit.join()) || !printsWholeLines || !leading.every(splittingOf))
    return undefined;
  return { ...common, merge: { kind: 'first', count: Number(limit), unit: 'lines' }, endsEarly: true };
}

function startsLinesWithNumbers(args: Arguments): boolean {
  const isColoured = valuesOf(args, '--color --colour').some((when) => when !== 'never' && when !== 'auto');
  return has(args, '-n --line-number') && !has(args, '-H') && !isColoured;
}
