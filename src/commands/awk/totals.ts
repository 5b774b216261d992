// Finds the awk programs whose rules only gather what END prints: sums, extremes and last values.
import type { Objection } from '../wording/reasons.js';
import { isLineNumber } from './line-numbers.js';
import {
  childOf,
  isPure,
  isSubstitution,
  itemsOf,
  nodesIn,
  wholeNumberOf,
  withoutParentheses,
  type Node,
  type Program,
} from './syntax.js';
import { withoutPlusZero, type Extreme } from './updates.js';
import { readsEarlierValue, usesIn, type Role, type Use, type Uses } from './uses.js';
import { Types, commonTypeOf, isPlainFunction, isReadUnnamed } from './variables.js';

/** What the names start with that are added to a program. */
export const OWN_PREFIX = 'gangsaw_';
/** With one of these anywhere, a program could tell its works' totals from the input. */
const UNMERGED_VARIABLES = ['RS', 'RT', 'ARGV', 'ARGC', 'SYMTAB', 'BEGINFILE', 'ENDFILE'];

/** A variable through which the lines reach END. */
export interface Total {
  readonly name: string;
  /** `last` holds what the latest line has assigned to it, or only has keys. */
  readonly kind: 'sum' | 'extreme' | 'last';
  readonly isArray: boolean;
  readonly uses: readonly Use[];
  /** Set where END may go through the array's keys, whose order in mawk depends on their type. */
  readonly keys?: 'numbers' | 'texts';
  /** For an extreme: what must be a number on each line, for the lines to have one order. */
  readonly candidate?: Node;
}

export interface Totals {
  readonly program: Program;
  readonly totals: readonly Total[];
  readonly rules: Uses;
}

/** `settings` are the values of `-v`. */
export function totalsOf(program: Program, settings: readonly string[]): Totals | Objection {
  const rules = usesIn(itemsOf(program, 'rule'));
  const objection = findEffect(program, rules);
  if (objection) return objection;
  const variables = new Variables(program, rules, settings);
  const totals: Total[] = [];
  for (const name of rules.byName.keys()) {
    const found = variables.judge(name);
    if (found === 'tiesLines')
      return isReadUnnamed(name) ? { kind: 'keyword', keyword: name } : { kind: 'variable', name };
    if (found !== 'harmless') totals.push(found);
  }
  return rules.prints.every(({ isEarly }) => isEarly)
    ? { program, totals, rules }
    : { kind: 'printsBeforeEnd' };
}

/** BEGIN runs in every work, and some lines are run a second time, so neither may do anything else. */
function findEffect(program: Program, { fieldChanges }: Uses): Objection | undefined {
  for (const node of nodesIn([program.root])) {
    const isUnmerged = UNMERGED_VARIABLES.includes(node.name) || node.name.startsWith(OWN_PREFIX);
    if (isUnmerged) return { kind: 'keyword', keyword: node.name };
  }
  const lineNumber = nodesIn(itemsOf(program, 'BEGIN')).find(isLineNumber);
  if (lineNumber) return { kind: 'keyword', keyword: lineNumber.name };
  for (const node of nodesIn(itemsOf(program, 'BEGIN', 'rule'))) {
    const { kind, name } = node;
    if (kind === 'range') return { kind: 'rangePattern' };
    if (kind === 'getline') return { kind: 'keyword', keyword: kind };
    const stops = kind === 'jump' && (name === 'exit' || name === 'nextfile');
    if (stops || (kind === 'call' && !isPlainFunction(name))) return { kind: 'keyword', keyword: name };
    if (kind === 'redirect' || (kind === 'print' && !isPure(node))) return { kind: 'printsBeforeEnd' };
  }
  // In busybox, the order of an array's keys depends on how many it has held before.
  const loopsOverKeys = nodesIn(itemsOf(program, 'rule')).some(({ kind }) => kind === 'forIn');
  const seesChangedLine =
    fieldChanges.length > 0 && nodesIn(itemsOf(program, 'END', 'function')).some(mayReadLine);
  if (loopsOverKeys) return { kind: 'loopsOverKeys' };
  return seesChangedLine ? { kind: 'endReadsChangedLine' } : undefined;
}

function mayReadLine(node: Node): boolean {
  const { kind, name, children } = node;
  const hasNoOperand = children.every((child) => child.kind === 'redirect');
  const defaultsToLine = ['print', 'call'].includes(kind) && (hasNoOperand || isSubstitution(node));
  return defaultsToLine || kind === 'field' || kind === 'regex' || name === 'NF' || name === 'gensub';
}

/** Tells what part each of the rules' variables plays. */
class Variables {
  readonly #rules: Uses;
  readonly #begin: Uses;
  readonly #ends: readonly Uses[];
  readonly #settings: readonly string[];
  readonly #types: Types;

  constructor(program: Program, rules: Uses, settings: readonly string[]) {
    this.#rules = rules;
    this.#begin = usesIn(itemsOf(program, 'BEGIN'));
    this.#ends = [usesIn(itemsOf(program, 'END')), usesIn(itemsOf(program, 'function'))];
    this.#settings = settings;
    const usesOf = (name: string): Use[] => [...usesNamed(name, this.#begin), ...usesNamed(name, rules)];
    this.#types = new Types(usesOf, rules.fieldChanges, (name) => this.#settingsOf(name).length > 0);
  }

  judge(name: string): Total | 'harmless' | 'tiesLines' {
    const uses = usesNamed(name, this.#rules);
    const hasOnly = (...roles: Role[]): boolean => uses.every(({ role }) => roles.includes(role));
    const isArray = uses.some(({ target }) => target.kind !== 'variable');
    const base = { name, uses, isArray };
    if (hasOnly('read') && name !== 'NR' && name !== 'FNR') return 'harmless';
    if (hasOnly('read')) return harmlessIf(uses.every((use) => use.isEarly || this.#goesOnlyToEnd(use)));
    // A look into a table may make an element or move it, which only `in` or a loop can tell.
    if (hasOnly('test')) return harmlessIf(!this.#isIterated(name));
    if (hasOnly('index')) return harmlessIf(this.#atEnd(name).every(({ role }) => role === 'index'));
    if (isReadUnnamed(name) || name === 'OFS') return 'tiesLines';
    if (isArray && this.#begin.byName.has(name)) return 'tiesLines';
    if (hasOnly('add')) return this.#startsWhole(name) ? this.#keyed({ ...base, kind: 'sum' }) : 'tiesLines';
    // An extreme and its companions may be given their first values by the first few lines.
    const [update, ...others] = uses.filter((use) => isArray || use.role !== 'assign' || !use.isEarly);
    if (update?.extreme && others.length === 0) return this.#extreme(base, update.extreme);
    if (update?.role === 'companion' && others.length === 0) return 'harmless';
    const arePure = uses.every(({ by }) => by?.children.every(isPure));
    if (isArray && hasOnly('assign', 'touch') && arePure) return this.#keyed({ ...base, kind: 'last' });

    const isSetByEachLine = uses.every((use) => setsWhole(use) || (use.isSet && use.role !== 'companion'));
    if (!isSetByEachLine) return 'tiesLines';
    const isReadAtEnd = this.#atEnd(name).some((use) => readsEarlierValue(use) || use.role === 'add');
    if (uses.some(({ role }) => role === 'fill'))
      return harmlessIf(!isReadAtEnd && !(isArray && this.#isIterated(name)));
    return isReadAtEnd ? { ...base, kind: 'last' } : 'harmless';
  }

  /** Whether NR is only stored here, for END. It is the input's own when the line is run again. */
  #goesOnlyToEnd({ goesTo }: Use): boolean {
    const uses = goesTo === undefined ? [] : usesNamed(goesTo, this.#rules);
    return uses.length > 0 && uses.every(({ role }) => role === 'assign' || role === 'companion');
  }

  #extreme(base: Omit<Total, 'kind'>, extreme: Extreme): Total | 'tiesLines' {
    const { compared, best, stored, guards, companions } = extreme;
    const isNumber = (node: Node): boolean => this.#types.of(node) === 'number';
    const mayBeNumber = (node: Node): boolean => isNumber(node) || this.#types.of(node) === 'input';
    const isBestConverted = withoutPlusZero(best) !== withoutParentheses(best) && !guards.includes('empty');
    const comparesNumbers = isNumber(compared) && (isNumber(stored) || isBestConverted);
    const candidate = comparesNumbers ? compared : withoutPlusZero(compared);
    const seeds = base.uses.flatMap(({ role, by }) => (role === 'assign' && by ? [by] : []));
    if (![candidate, ...seeds].every(mayBeNumber) || !this.#startsWith(base.name, isNumber))
      return 'tiesLines';
    const names = companions.map((companion) => childOf(companion, 0).name);
    return this.#keyed({ ...base, kind: 'extreme', candidate }, names);
  }

  #keyed(total: Total, companions: readonly string[] = []): Total | 'tiesLines' {
    if (!total.isArray || ![total.name, ...companions].some((name) => this.#isIterated(name))) return total;
    const keyTypes = total.uses.map(({ target }) =>
      target.children.length > 1 ? 'text' : this.#types.of(childOf(target, 0)),
    );
    const type = commonTypeOf(keyTypes);
    return type ? { ...total, keys: type === 'number' ? 'numbers' : 'texts' } : 'tiesLines';
  }

  #startsWhole(name: string): boolean {
    return this.#startsWith(name, (value) => wholeNumberOf(value) !== undefined);
  }

  /** Whether a variable is empty at the first line, or has such a value. */
  #startsWith(name: string, isAllowed: (value: Node) => boolean): boolean {
    const valueOf = (node: Node): Node => (node.name === '=' ? valueOf(childOf(node, 1)) : node);
    const assignsAllowed = ({ role, by }: Use): boolean =>
      role === 'assign' && by !== undefined && (valueOf(by).name === '""' || isAllowed(valueOf(by)));
    const isSetWell = this.#settingsOf(name).every((setting) => /^\w+=\d{1,9}$/.test(setting));
    return isSetWell && usesNamed(name, this.#begin).every(assignsAllowed);
  }

  #settingsOf(name: string): string[] {
    return this.#settings.filter((setting) => setting.startsWith(`${name}=`));
  }

  #atEnd(name: string): Use[] {
    return this.#ends.flatMap((uses) => usesNamed(name, uses));
  }

  #isIterated(name: string): boolean {
    return this.#atEnd(name).some(({ target, role }) => target.kind === 'variable' && role !== 'fill');
  }
}

function usesNamed(name: string, { byName }: Uses): Use[] {
  return byName.get(name) ?? [];
}

function setsWhole({ role, target }: Use): boolean {
  return target.kind === 'variable' && (role === 'assign' || role === 'fill');
}

function harmlessIf(isHarmless: boolean): 'harmless' | 'tiesLines' {
  return isHarmless ? 'harmless' : 'tiesLines';
}
