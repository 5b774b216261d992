// Writes the two awk programs that share a program's totals between the works and one last run.
//
// A work runs the user's rules, and prints the lines that END depends on: the first with each key, and the
// last to set an extreme or another value. The last run puts those lines through the user's rules again, in
// order, so that keys, types and values come about as in the serial run. Its sums get nothing from them, and
// take the works' totals in their place. `TotalsMerge` reads what a work prints, and gives its form.
import { READ_LINES, isLineNumber } from './line-numbers.js';
import {
  childOf,
  itemsOf,
  nodesIn,
  textOf,
  wholeNumberOf,
  withoutParentheses,
  type Edits,
  type Node,
  type Program,
} from './syntax.js';
import { OWN_PREFIX, type Total, type Totals } from './totals.js';
import { withoutPlusZero, type Addition, type Extreme } from './updates.js';
import { usesIn } from './uses.js';

/** A work gives up once it has printed this many lines more than a quarter of those it has read. */
const SPARE_LINES = 2 ** 17;

export interface TotalsPrograms {
  readonly firstWork: string;
  readonly laterWork: string;
  readonly lastRun: string;
}

/**
 * Awk code of gangsaw's own, in which `@` stands for the prefix of its names. The values stay as they are.
 */
function awk(code: TemplateStringsArray, ...values: readonly (string | number)[]): string {
  const raw = code.raw.map((part) => part.replaceAll('@', OWN_PREFIX));
  return String.raw({ raw }, ...values);
}

export function programsFor(found: Totals): TotalsPrograms {
  const { earlyLines } = found.rules;
  const rules = workRulesOf(found);
  const earlyRule = earlyLines > 0 ? awk`NR <= ${earlyLines} {@say("NR")}` : '';
  const line = found.rules.fieldChanges.length > 0 ? awk`@line` : '$0';
  const workOf = (linesBefore: number, firstRule: string): string =>
    [line === '$0' ? '' : `{${line} = $0}`, firstRule, rules, workEndOf(found, linesBefore, line)].join('\n');
  return {
    firstWork: workOf(0, earlyRule),
    // A later work counts on from past the early lines, so that the user's tests of NR hold as they are.
    laterWork: workOf(Math.ceil(earlyLines / READ_LINES) * READ_LINES, ''),
    lastRun: lastRunOf(found),
  };
}

/** The user's program, without what it prints, and with each total's lines noted. */
function workRulesOf({ program, totals, rules }: Totals): string {
  const edits: Edits = new Map();
  for (const { node } of [...rules.prints, ...usesIn(itemsOf(program, 'BEGIN')).prints])
    edits.set(node, (text) => (node.kind === 'rule' ? `${text} {}` : '{}'));
  for (const end of itemsOf(program, 'END')) edits.set(end, () => 'END {}');
  for (const node of nodesIn(itemsOf(program, 'rule'))) {
    if (isLineNumber(node)) edits.set(node, () => 'NR');
    // busybox cannot parse `(length)`.
    if (node.name === 'length' && node.children.length === 0) edits.set(node, () => 'length($0)');
  }
  const notes = totals.flatMap((total) => new Notes(program, total, edits).edits());
  for (const [node, edit] of notes) {
    const inner = edits.get(node);
    edits.set(node, (text) => edit(inner?.(text) ?? text));
  }
  return textOf(program, program.root, edits);
}

type Edit = readonly [Node, (text: string) => string];

/** Makes the edits by which a work notes the lines on which one total depends. */
class Notes {
  readonly #total: Total;
  readonly #textOf: (node: Node) => string;

  constructor(program: Program, total: Total, edits: Edits) {
    this.#total = total;
    this.#textOf = (node) => textOf(program, node, edits);
  }

  edits(): Edit[] {
    const { uses, kind } = this.#total;
    return uses.flatMap(({ role, target, by, addition, extreme }): Edit[] => {
      if (kind === 'sum' && addition) return [this.#addition(addition)];
      if (extreme) return this.#extreme(extreme);
      if (role === 'touch' && by) return [[by, (text) => `{${this.#firstUse(target)}; ${text}}`]];
      if (role !== 'assign' || !by) return [];
      const seeded = (text: string): string =>
        `(${this.#numberCheck(text)} ? ${this.#kept(target, awk`@t`)} : 0)`;
      return [[childOf(by, 1), kind === 'extreme' ? seeded : (text) => this.#kept(target, text)]];
    });
  }

  /** A total that equals what was just added may be new, which spares most lines a second lookup. */
  #addition({ statement, target, addend, subtracts }: Addition): Edit {
    const isCount = !subtracts && (!addend || wholeNumberOf(addend) !== undefined);
    const amount = addend ? this.#textOf(addend) : '1';
    const sum = this.#textOf(target);
    const firstUse = this.#firstUse(target);
    if (isCount) return [statement, () => `{if ((${sum} += ${amount}) == ${amount}) ${firstUse}}`];
    const sign = subtracts ? '-' : '+';
    const isUnusual = awk`(${sum} += @t = ${sign}(${amount})) == @t || @t - int(@t) || @t < 0`;
    return [statement, () => awk`{if (${isUnusual}) {@added("${target.name}"); ${firstUse}}}`];
  }

  #extreme(extreme: Extreme): Edit[] {
    const { target, test, stored, isNegated } = extreme;
    const { name, isArray, candidate = stored } = this.#total;
    const check = this.#numberCheck(this.#textOf(candidate), ignoresBlankLines(extreme));
    // A scalar takes a work's first value whatever that is, since its serial value is not known here.
    const hasValue = awk`("" in @at_${name})`;
    const tested = (text: string): string => {
      if (isArray) return `${this.#firstUse(target)} && (${text})`;
      return isNegated ? `${hasValue} && (${text})` : `(!${hasValue} || (${text}))`;
    };
    return [
      [test, (text) => `(${check} && ${tested(text)})`],
      [stored, (text) => this.#kept(target, text)],
    ];
  }

  /** An expression that is true, or ends the work. It leaves the value in a variable. */
  #numberCheck(value: string, allowsBlankLine: boolean = false): string {
    const isNumber = awk`(@t = ${value}) == @t + 0 && @t < 1e308 && @t > -1e308 && @t != ""`;
    const isBlank = allowsBlankLine ? awk`@t == "" && $0 == "" || ` : '';
    return awk`(${isNumber} || ${isBlank}@fail("text", "${this.#total.name}"))`;
  }

  /** An expression that is always true. */
  #firstUse(target: Node): string {
    const key = this.#keyOf(target);
    return awk`((${key} in @seen_${target.name}) || @first("${target.name}", @seen_${target.name}, ${key}))`;
  }

  #kept(target: Node, value: string): string {
    const { name } = target;
    return awk`(@keep("${name}", @at_${name}, @line_${name}, ${this.#keyOf(target)}) ? (${value}) : 0)`;
  }

  /** The key as a string. gawk 5.2 corrupts its memory where an unset element is passed to a function. */
  #keyOf({ children }: Node): string {
    return `(${children.map((subscript) => `(${this.#textOf(subscript)})`).join(' SUBSEP ')} "")`;
  }
}

/** A missing field loses to every number, or counts as 0, as long as nothing converts it or tests for it. */
function ignoresBlankLines({ isStrictMaximum, guards, compared, best, stored }: Extreme): boolean {
  const isBare = (node: Node): boolean => withoutPlusZero(node) === withoutParentheses(node);
  return isStrictMaximum && guards.length === 0 && [compared, best, stored].every(isBare);
}

function workEndOf({ totals }: Totals, linesBefore: number, line: string): string {
  const sums = totals.filter(({ kind }) => kind === 'sum');
  const scalarSums = sums.filter(({ isArray }) => !isArray).map(({ name }) => `${name} = 0; `);
  const keptLines = totals
    .filter(({ kind }) => kind !== 'sum')
    .map(({ name }) => awk`for (@k in @at_${name}) @print(@at_${name}[@k], @line_${name}[@k])`);
  const sizes = sums.map(({ name }) => awk`printf " %.0f", @size["${name}"]`);
  return awk`BEGIN {${scalarSums.join('')}NR = ${linesBefore}}
function @print(@n, @text) {printf "%.0f\n%s\n", @n - ${linesBefore}, @text}
function @fail(@why, @name) {printf "\n@report %s %s\n", @why, @name; @failed = 1; exit}
function @say(@name) {
  if (@said == NR) return
  @said = NR
  if (++@lines > ${SPARE_LINES} + NR / 4) @fail("keys", @name)
  @print(NR, ${line})
}
function @first(@name, @seen, @key) {@seen[@key] = 1; @say(@name); return 1}
function @keep(@name, @at, @text, @key) {
  if (!(@key in @at)) @say(@name)
  @at[@key] = NR; @text[@key] = ${line}
  return 1
}
function @added(@name) {
  if (@t != int(@t)) @fail("fraction", @name)
  if (@t < 0) @size[@name] -= 2 * @t
}
END {
  if (@failed) exit
  ${keptLines.join('\n')}
  printf "\n%s\n", ${line}
  ${totals.filter(isSent).map(sendingOf).join('\n')}
  printf "@report lines %.0f", NR - ${linesBefore}
  ${sizes.join('\n')}
  printf "\n"
}`;
}

/** mawk lists an array's keys by their latest use, so the last run must use each again, in that order. */
function isSent({ kind, keys }: Total): boolean {
  return kind === 'sum' || keys !== undefined;
}

/**
 * Prints how many keys there are, and then each with its sum. Where keys share a bucket, mawk lists the text
 * that was used last first, and the whole number that was used last last.
 */
function sendingOf({ name, kind, isArray, keys }: Total): string {
  const isOdd =
    keys === 'numbers'
      ? awk`@k !~ /^(0|-?[1-9][0-9]*)$/ || @k * @k > 2147483646 * 2147483646`
      : awk`index(@k, "\n")`;
  const sum = kind !== 'sum' ? '0' : isArray ? awk`${name}[@k]` : name;
  return awk`@count = 0
  for (@k in ${isArray ? name : awk`@seen_${name}`}) @keys[++@count] = @k
  printf "%.0f\n", @count
  for (@i = 1; @i <= @count; @i++) {
    @k = @keys[${keys === 'numbers' ? awk`@i` : awk`@count + 1 - @i`}]
    if (${isOdd}) @fail("key", "${name}")
    @size["${name}"] += @t = ${sum}
    printf "%s\n%.0f\n", @k, @t
  }`;
}

/**
 * Each line is followed by its number. A negative one marks a work's last line, and its totals follow. 0 says
 * that awk has failed there, and so never gets to END.
 */
function lastRunOf({ program, totals }: Totals): string {
  const edits: Edits = new Map();
  for (const { uses } of totals.filter(({ kind }) => kind === 'sum')) {
    for (const { addition, target } of uses)
      if (addition) edits.set(addition.statement, () => `{${textOf(program, target, edits)} += 0}`);
  }
  const loads = totals.filter(isSent).map(({ name, kind, isArray, keys }) => {
    const element = isArray ? awk`${name}[@k${keys === 'numbers' ? ' + 0' : ''}]` : name;
    const use = kind === 'sum' ? awk`${element} += @t` : element;
    return awk`getline @count; for (@i = @count + 0; @i > 0; @i--) {getline @k; getline @t; ${use}}; `;
  });
  const loader = awk`{getline @n}
@n == 0 {@failed = 1; exit}
@n < 0 {${loads.join('')}NR = FNR = -@n; next}
{NR = FNR = @n + 0}
END {if (@failed) exit}`;
  return `${loader}\n${textOf(program, program.root, edits)}`;
}
