// Follows a Perl program through one record, to find a variable that it may read before it has set it.
import { bracketsAround, type Brackets } from './brackets.js';
import { MATCH, SUBSTITUTION, isCapture } from './tokens.js';

const VARIABLE = /^[$@%]./;
const CHANGES_LEFT_SIDE = /^(\+\+|--|(\*\*|&&|\|\||\/\/|<<|>>|[-+*/%.|&^])?=)$/;
const CHANGES_ARGUMENT = /^(\+\+|--|\\|push|unshift|pop|shift|splice|delete|undef|chop|chomp|each|pos|vec)$/;
const MODIFIER = /^(if|unless|while|until|for|foreach)$/;
const CONDITION = /^(if|unless|while|until|elsif|and|or|&&|\|\||\?)$/;
/** What these do never shows in the output, so a count that only paces them or feeds them is harmless. */
const PRINTS_NOTHING = /^(warn|sleep|select \(? ?undef|(print|printf|say) \(? ?STDERR)\b/;
/** As in `local $x =`, `$y = $x =`, `chomp($x =`, `for ($x =` and `undef $x`, up to the `$x`. */
const BEFORE_ASSIGNMENT = /^(local|undef|(chomp|for|while|if|unless) \(|(\$\w+ = ?)*)$/;
const BEFORE_ASSIGNMENT_TOKENS_MAX = 8;
/** As many tokens as `(@{` has. */
const OPENERS_MAX = 3;
/** Perl sets these for each record, or they change no output. */
const NEVER_CARRIED = new Set(['$_', '@_', '$|']);
/** The variables that a token reads without naming them. */
const IMPLIED_READS = new Map([
  ['print', ['$,', '$\\']],
  ['say', ['$,']],
  ['""', ['$"']],
]);

interface Statement {
  /** The index of its first token. */
  readonly start: number;
  /** The variables that it sets, unless a modifier such as `if` turns out to follow. */
  sets: string[];
  hasCondition: boolean;
  hasMatch: boolean;
  /** It holds a `next`. */
  skipsRecord: boolean;
  /** How many parentheses and subscripts are open in it. */
  depth: number;
}

interface Block {
  /** The variables that were surely set, for this record, by the block's statements so far. */
  readonly sets: string[];
  statement: Statement;
  /** The variables that all the branches so far of its last `if` have set. */
  setInEveryBranch?: ReadonlySet<string>;
  readonly isSilent: boolean;
}

/** The first variable through which one record could affect the output for a later one. */
export function findCarriedVariable(tokens: readonly string[]): string | undefined {
  return new Walk(tokens).run();
}

class Walk {
  readonly #tokens: readonly string[];
  readonly #brackets: (Brackets | undefined)[];
  readonly #blocks: Block[] = [{ sets: [], statement: statementAt(0), isSilent: false }];
  /** How many of the open blocks have surely set each variable. */
  readonly #setCounts = new Map<string, number>();
  readonly #readUnset = new Set<string>();
  readonly #changed = new Set<string>();
  /** The last match was not tested, so `$1` may still be an earlier record's. */
  #hasUntestedMatch = false;

  constructor(tokens: readonly string[]) {
    this.#tokens = tokens;
    this.#brackets = bracketsAround(tokens);
  }

  run(): string | undefined {
    for (const [index, token] of this.#tokens.entries()) {
      const isStale = this.#hasUntestedMatch && !this.#block.statement.hasCondition;
      if (isCapture(token) && isStale && !this.#isTestedLater(index)) return token;
      if (VARIABLE.test(token)) this.#use(token, index);
      else this.#follow(token, index);
    }
    return [...this.#readUnset].find((name) => this.#changed.has(name) && !NEVER_CARRIED.has(name));
  }

  get #block(): Block {
    return this.#blocks.at(-1)!;
  }

  /** Whether the statement is in, or is itself, one that prints nothing to stdout. */
  get #isSilent(): boolean {
    const { isSilent, statement } = this.#block;
    const start = this.#tokens.slice(statement.start, statement.start + 3).join(' ');
    return isSilent || (PRINTS_NOTHING.test(start) && !statement.skipsRecord);
  }

  #follow(token: string, index: number): void {
    const { statement } = this.#block;
    for (const name of IMPLIED_READS.get(token) ?? []) this.#read(name);
    if (CONDITION.test(token)) statement.hasCondition = true;
    if (MODIFIER.test(token) && index > statement.start) statement.sets = [];
    if (token === 'next') statement.skipsRecord = true;
    if (token === MATCH || token === SUBSTITUTION) statement.hasMatch = true;
    if (token === '(' || token === '[') statement.depth++;
    else if (token === ')' || token === ']') statement.depth--;
    else if (token === ';' && statement.depth === 0) this.#endStatement(index);
    else if (token === ';') this.#markSet(statement.sets.splice(0));
    else if (token === '{') this.#openBlock(index);
    else if (token === '}') this.#closeBlock(index);
  }

  #openBlock(index: number): void {
    const { statement } = this.#block;
    // The head of `if`, `while` or `for` has run by now.
    if (this.#isCompound(statement)) this.#markSet(statement.sets.splice(0));
    if (statement.hasMatch && statement.hasCondition) this.#hasUntestedMatch = false;
    this.#blocks.push({ sets: [], statement: statementAt(index + 1), isSilent: this.#isSilent });
  }

  #closeBlock(index: number): void {
    if (this.#blocks.length === 1) return;
    this.#endStatement(index);
    const { sets } = this.#blocks.pop()!;
    for (const name of sets) this.#setCounts.set(name, this.#setCounts.get(name)! - 1);
    const block = this.#block;
    if (block.statement.depth > 0 || !this.#isCompound(block.statement)) return;
    const keyword = this.#tokens[block.statement.start];
    const continuesChain = keyword === 'elsif' || keyword === 'else';
    const earlier = block.setInEveryBranch;
    block.setInEveryBranch = new Set(continuesChain ? sets.filter((name) => earlier?.has(name)) : sets);
    if (keyword === 'else') this.#markSet([...block.setInEveryBranch]);
    block.statement = statementAt(index + 1);
  }

  /** Whether a statement ends with its block, and needs no semicolon. */
  #isCompound({ start }: Statement): boolean {
    const first = this.#tokens[start] ?? '';
    return MODIFIER.test(first) || /^(else|elsif|sub|\{)$/.test(first);
  }

  #endStatement(index: number): void {
    const { statement } = this.#block;
    this.#markSet(statement.sets);
    if (statement.hasMatch) this.#hasUntestedMatch = !statement.hasCondition;
    this.#block.statement = statementAt(index + 1);
  }

  #markSet(names: readonly string[]): void {
    for (const name of names) {
      this.#block.sets.push(name);
      this.#setCounts.set(name, (this.#setCounts.get(name) ?? 0) + 1);
    }
  }

  #use(name: string, index: number): void {
    const { statement } = this.#block;
    const listStart = this.#startOfList(index);
    const previous = this.#tokens[listStart - 1] ?? '';
    if (this.#isChanged(index)) this.#changed.add(name);
    if (previous === 'my' || previous === 'for' || previous === 'foreach') {
      const isLoopVariable = listStart === index && this.#tokens[index + 1] === '(';
      if (previous === 'my' || isLoopVariable) return this.#markSet([name]);
    }
    const isAssigned = this.#tokens[listStart === index ? index + 1 : this.#closerAround(index) + 1] === '=';
    if ((isAssigned || previous === 'undef') && this.#runsFirst(listStart)) statement.sets.push(name);
    else if (!this.#countsFirstRecord(index)) this.#read(name);
  }

  /** Whether nothing before a position in its statement can keep an assignment there from running. */
  #runsFirst(index: number): boolean {
    const { start } = this.#block.statement;
    if (index - start > BEFORE_ASSIGNMENT_TOKENS_MAX) return false;
    return BEFORE_ASSIGNMENT.test(this.#tokens.slice(start, index).join(' '));
  }

  #read(name: string): void {
    const isHarmlessCount = name.startsWith('$') && this.#isSilent;
    if (!this.#setCounts.get(name) && !isHarmlessCount) this.#readUnset.add(name);
  }

  /** The `(` of a list of plain variables, such as `($x, $y)`, that holds this one. Otherwise `index`. */
  #startOfList(index: number): number {
    const tokens = this.#tokens;
    if (tokens[index + 1] !== ',' && tokens[index + 1] !== ')') return index;
    const opener = this.#brackets[index]?.opener ?? index;
    return tokens[opener] === '(' ? opener : index;
  }

  #closerAround(index: number): number {
    return this.#brackets[index]?.closer ?? this.#tokens.length;
  }

  #isChanged(index: number): boolean {
    const tokens = this.#tokens;
    if (CHANGES_ARGUMENT.test(this.#operatorBefore(index))) return true;
    // As in `${$seen}{a}++`.
    const isDereferenced = tokens.slice(index - 2, index).join('') === '$[' && tokens[index + 1] === ']';
    let after = index + (isDereferenced ? 2 : 1);
    while (tokens[after] === '[' || tokens[after] === '->')
      after = tokens[after] === '[' ? this.#closerAround(after + 1) + 1 : after + 1;
    const next = tokens[after] ?? '';
    if (next === '=~') return tokens[after + 1] === SUBSTITUTION;
    const closer = this.#closerAround(index);
    const isInAssignedList = tokens[closer] === ')' && tokens[closer + 1] === '=';
    return CHANGES_LEFT_SIDE.test(next) || (next === 'x' && tokens[after + 1] === '=') || isInAssignedList;
  }

  /** The token before a variable, past any parenthesis and dereference, as in `push(@{$lists{a}}, …)`. */
  #operatorBefore(index: number): string {
    const tokens = this.#tokens;
    const opensArgument = (at: number): boolean =>
      /^[($@%]$/.test(tokens[tokens[at] === '[' ? at - 1 : at] ?? '');
    let before = index - 1;
    while (index - before <= OPENERS_MAX && opensArgument(before)) before--;
    return tokens[before] ?? '';
  }

  /** `… unless $n++`, run for every record, only treats the first one apart, which a trial sees. */
  #countsFirstRecord(index: number): boolean {
    const isIdiom = /^(if|unless) \S+ \+\+( ;)?$/.test(this.#tokens.slice(index - 1, index + 3).join(' '));
    return isIdiom && this.#blocks.length === 1 && this.#block.statement.start === 0;
  }

  /** Whether a match is tested later in the statement, as in `print $1 if /(a)/`. */
  #isTestedLater(index: number): boolean {
    const end = this.#tokens.indexOf(';', index);
    const rest = this.#tokens.slice(index, end);
    const condition = rest.findIndex((token) => CONDITION.test(token));
    const isTested = condition >= 0 && rest.includes(MATCH, condition);
    this.#block.statement.hasCondition ||= isTested;
    return isTested;
  }
}

function statementAt(start: number): Statement {
  return { start, sets: [], hasCondition: false, hasMatch: false, skipsRecord: false, depth: 0 };
}
