import type { FileRule } from '../../model/held-files.js';
import { plural } from '../../model/units.js';
import type { Holding } from '../../model/verdict.js';
import type { HeaderPlan } from '../job-plan.js';

/** A line for each of a command's files, which says what is done with it. */
export function describeFiles(
  inputName: string,
  { opensInput, rules }: Holding,
  header: HeaderPlan,
): string[] {
  const declared = Object.entries(header.furtherLines ?? {}).map(
    ([name, headerLines]) =>
      [name, { kind: 'joined', headerLines, trailer: header.furtherTrailers?.[name] }] as const,
  );
  return [
    ...(opensInput ? [`${inputName}: each work finds its own range there`] : []),
    ...rules.removed.map((name) => `${name}: removed at the end`),
    ...[...declared, ...rules.named].map(([name, rule]) => `${name}: ${describeRule(rule)}`),
    ...rules.families.map(({ prefix, suffix, rule }) => `${prefix}*${suffix}: each is ${describeRule(rule)}`),
  ];
}

function describeRule(rule: FileRule): string {
  if (rule.kind === 'log') return 'joined in order and unchecked, as a log';
  if (rule.kind === 'same') return 'kept once, if all the works that write it agree';
  const once = [
    ...(rule.headerLines > 0 ? [`its first ${plural(rule.headerLines, 'line')}`] : []),
    ...(rule.trailer
      ? [`its last ${plural(rule.trailer.replace(/\n$/, '').split('\n').length, 'line')}`]
      : []),
  ];
  return once.length === 0 ? 'joined in order' : `joined in order, with ${once.join(' and ')} once`;
}
