// From the files of one sample to rules for those of any work.
import { isIn, type FileFamily, type FileRule, type FileRules } from '../model/held-files.js';
import type { Splits } from '../model/verdict.js';
import type { AgreedFile } from './file-agreement.js';

/** Where only one file goes by its records, so many like it are needed to show a family. */
const FAMILY_FILES_MIN = 3;
/** Keys that the sample has met so often, on average, are taken to be all that there are. */
const RECORDS_PER_KNOWN_KEY = 8;

type Named = readonly [name: string, file: AgreedFile];

/** What is known of the sample besides its files. */
export interface SampleFacts {
  readonly records: number;
  readonly removed: readonly string[];
  /** The files that a run on two of its records writes. The others go by their records. */
  readonly ofPair: ReadonlySet<string>;
}

export function fileRulesOf(files: ReadonlyMap<string, AgreedFile>, sample: SampleFacts): FileRules {
  const { removed, ofPair } = sample;
  const own = [...files].filter(([, { isDeclared }]) => !isDeclared);
  const groups = new Map<string, Named[]>();
  // The file of a record that only the first part has looks constant. Among very few, that may be so.
  const showsItsRule = ([, { isOfFirstPart, rule }]: Named): boolean =>
    !isOfFirstPart || rule.kind === 'log' || own.length <= FAMILY_FILES_MIN;
  for (const named of own.filter(showsItsRule))
    groups.set(kindOf(named[1].rule), [...(groups.get(kindOf(named[1].rule)) ?? []), named]);
  // A family of joined files comes first, and takes such files.
  const families = [...groups.values()]
    .flatMap((group) => familyOf(group, own, sample) ?? [])
    .sort((one, other) => Number(one.rule.kind === 'same') - Number(other.rule.kind === 'same'));
  const isCovered = ([name, { rule, isOfFirstPart }]: Named): boolean => {
    const family = ofPair.has(name) ? undefined : families.find((candidate) => isIn(candidate, name));
    return family !== undefined && (isOfFirstPart || kindOf(family.rule) === kindOf(rule));
  };
  const named = own.filter((file) => !isCovered(file)).map(([name, { rule }]) => [name, rule] as const);
  const usual = named
    .map(([name]) => name)
    .filter((name) => ofPair.has(name) && !families.some((family) => isIn(family, name)));
  return { named, families, usual, removed };
}

/** What a verdict says of each `{out:FILE}`. */
export function declaredRulesOf(
  files: ReadonlyMap<string, AgreedFile>,
): Pick<Splits, 'furtherHeaderLines' | 'furtherTrailers'> {
  const rules = [...files].flatMap(([name, { rule, isDeclared, isOfFirstPart }]) =>
    isDeclared && !isOfFirstPart && rule.kind === 'joined' ? { name, ...rule } : [],
  );
  if (rules.length === 0) return {};
  return {
    furtherHeaderLines: Object.fromEntries(rules.map(({ name, headerLines }) => [name, headerLines])),
    furtherTrailers: Object.fromEntries(
      rules.flatMap(({ name, trailer }) => (trailer ? [[name, trailer]] : [])),
    ),
  };
}

/** A lone file that only some records write, as one of rejects, says nothing of any other name. */
function familyOf(
  group: readonly Named[],
  own: readonly Named[],
  sample: SampleFacts,
): FileFamily | undefined {
  const all = group.map(([name]) => name);
  const varying = all.filter((name) => !sample.ofPair.has(name));
  const names = varying.length === 1 && all.length >= FAMILY_FILES_MIN ? all : varying;
  if (names.length < 2) return undefined;
  const { prefix, suffix } = affixesOf(names);
  const isOutside = names.some((name) => /^(\/|\.\.\/)/.test(name));
  if (prefix === '' && isOutside) return undefined;
  const open = { prefix, suffix, rule: generalised(group[0]![1].rule) };
  const numbered = { ...open, isNumbered: true };
  if (names.every((name) => isIn(numbered, name))) return numbered;
  const hasManyKeys = all.length * RECORDS_PER_KNOWN_KEY > sample.records && `${prefix}${suffix}` !== '';
  if (hasManyKeys) return open;
  return { ...open, members: own.map(([name]) => name).filter((name) => isIn(open, name)) };
}

/** A key may begin or end as the sample's do by chance. A number, such as a date, mostly does. */
function affixesOf(names: readonly string[]): Pick<FileFamily, 'prefix' | 'suffix'> {
  const reversed = (text: string): string => Array.from(text).reverse().join('');
  const prefix = commonStartOf(names)
    .replace(/[^\W_]*$/, '')
    .replace(/[^\W_]*\d[^/]*$/, '');
  const suffix = /[./][A-Za-z].*$/s.exec(reversed(commonStartOf(names.map(reversed))))?.[0] ?? '';
  return { prefix, suffix };
}

function generalised(rule: FileRule): FileRule {
  return rule.kind === 'joined' ? rule : { kind: rule.kind };
}

/** Files of one kind can share a rule. */
function kindOf(rule: FileRule): string {
  return JSON.stringify(generalised(rule));
}

function commonStartOf(texts: readonly string[]): string {
  const sorted = texts.toSorted();
  const [first = '', last = ''] = [sorted[0], sorted.at(-1)];
  let length = 0;
  while (length < first.length && first[length] === last[length]) length++;
  return first.slice(0, length);
}
