// What an awk program does with each variable, and whether the line at hand has set it before.
import { READ_LINES, startTestOf, truthOf, valueInRead } from './line-numbers.js';
import { FILLED_ARGUMENTS, childOf, isPure, isSubstitution, operandsOf, type Node } from './syntax.js';
import { additionOf, extremeOf, type Addition, type Extreme } from './updates.js';

export type Role =
  /** A scalar or a whole array is read; an element is read, which makes it; `in` looks for one. */
  | 'read'
  | 'index'
  | 'test'
  /** `=`; or another way to set all of it, such as `split`. */
  | 'assign'
  | 'fill'
  /** It is read and written in one, as by `sub` or in `!seen[$0]++`. */
  | 'change'
  /** These are statements whose values go nowhere. `touch` is one that only names an element. */
  | 'add'
  | 'touch'
  | 'extreme'
  | 'companion';

export interface Use {
  readonly role: Role;
  /** The variable, or the node that has its subscripts. */
  readonly target: Node;
  /** The assignment, call or statement that changes it. */
  readonly by?: Node;
  readonly addition?: Addition;
  readonly extreme?: Extreme;
  /** The line at hand has set the whole variable before. */
  readonly isSet: boolean;
  /** Only the input's first few lines get here. */
  readonly isEarly: boolean;
  /** The variable to which what is read here goes, if it goes nowhere else. */
  readonly goesTo?: string;
}

export interface Uses {
  readonly byName: Map<string, Use[]>;
  /** The statements that print, and the rules that have no action. */
  readonly prints: { readonly node: Node; readonly isEarly: boolean }[];
  /** The assignments and calls that change a field, or NF. */
  readonly fieldChanges: Node[];
  /** How many of the first lines a test such as `NR > 1` sets apart. */
  earlyLines: number;
  hasStartTests: boolean;
  /** There is a test such as `NR % 4 == 2`. */
  countsReadLines: boolean;
}

const READING_ROLES: readonly Role[] = ['read', 'index', 'test', 'change', 'extreme'];

/** The uses in rules, or in the bodies of BEGIN, END or functions, where nothing is set at the start. */
export function usesIn(items: readonly Node[]): Uses {
  const walk = new Walk();
  for (const item of items) walk.visit(item);
  return walk.uses;
}

/** The same for rules over FASTQ, where a line can rely on what its read's earlier lines have set. */
export function usesInRead(rules: readonly Node[]): Uses {
  const walk = new Walk();
  for (let line = 1; line <= READ_LINES; line++) walk.visitLineOfRead(rules, line);
  return walk.uses;
}

/** Whether a use could see what an earlier line has left in the variable. */
export function readsEarlierValue({ role, isSet }: Use): boolean {
  return !isSet && READING_ROLES.includes(role);
}

/** Goes through statements in the order in which they run, and keeps the variables that are surely set. */
class Walk {
  readonly uses: Uses = {
    byName: new Map(),
    prints: [],
    fieldChanges: [],
    earlyLines: 0,
    hasStartTests: false,
    countsReadLines: false,
  };
  #set = new Set<string>();
  /** The names that the innermost branch has added to `#set`. */
  #added: string[] = [];
  /** False after a jump such as `next`, to the end of its branch. */
  #isReached = true;
  #isEarly = false;
  #goesTo: string | undefined;
  #lineOfRead: number | undefined;
  /** What was set at each `next` so far. */
  #setAtNext: Set<string> | undefined;

  visitLineOfRead(rules: readonly Node[], line: number): void {
    this.#lineOfRead = line;
    this.#visitAll(rules);
    if (this.#isReached) this.#leaveLine();
    this.#set = this.#setAtNext ?? this.#set;
    this.#setAtNext = undefined;
    this.#isReached = true;
  }

  visit(node: Node): void {
    if (!this.#isReached && this.#lineOfRead !== undefined) return;
    switch (node.kind) {
      case 'variable':
        return this.#note('read', node);
      case 'element':
        return this.#note('index', node);
      case 'in':
        return this.#note('test', node);
      case 'assign':
        return this.#visitAssignment(node, node.name === '=' ? 'assign' : 'change');
      case 'increment':
        return this.#note('change', childOf(node, 0), { by: node });
      case 'delete':
        return this.#note(childOf(node, 0).kind === 'variable' ? 'fill' : 'change', childOf(node, 0));
      case 'call':
        return this.#visitCall(node);
      case 'binary':
        return this.#visitBinary(node);
      case 'expression':
        return this.#visitStatement(node);
      case 'ternary':
      case 'if':
      case 'rule':
        return this.#visitChoice(node);
      case 'loop':
      case 'do':
      case 'forIn':
      case 'function':
        return this.#visitLoop(node);
      case 'print':
        this.#visitAll(node.children);
        return this.#notePrint(node);
      case 'jump':
        this.#visitAll(node.children);
        if (node.name === 'next' && this.#lineOfRead !== undefined) this.#leaveLine();
        this.#isReached = false;
        return;
      default:
        return this.#visitAll(node.children);
    }
  }

  #visitAll(nodes: readonly Node[]): void {
    for (const node of nodes) this.visit(node);
  }

  #visitStatement(statement: Node): void {
    const expression = childOf(statement, 0);
    const addition = additionOf(statement);
    if (addition) {
      if (addition.addend) this.visit(addition.addend);
      this.#note('add', addition.target, { addition });
    } else if (expression.kind === 'element' && isPure(expression)) {
      this.#note('touch', expression, { by: statement });
    } else if (!this.#visitExtreme(statement)) {
      this.visit(expression);
    }
  }

  #visitAssignment(assignment: Node, role: Role): void {
    const [target, value] = [childOf(assignment, 0), childOf(assignment, 1)];
    if (role !== 'change' && target.kind !== 'field' && isPure(value)) this.#goesTo = target.name;
    this.visit(value);
    this.#goesTo = undefined;
    this.#note(role, target, { by: assignment });
  }

  /** Says whether the statement is one. A maximum that each line starts anew is a variable like any other. */
  #visitExtreme(statement: Node): boolean {
    const extreme = extremeOf(statement);
    if (!extreme || this.#set.has(extreme.target.name)) return false;
    this.#inBranch(() => {
      this.#visitAll(extreme.conditions);
      for (const operand of operandsOf(extreme.test, '||')) this.#noteLineTest(operand);
      this.visit(extreme.compared);
      this.#note('extreme', extreme.target, { extreme });
      for (const companion of extreme.companions) this.#visitAssignment(companion, 'companion');
    });
    return true;
  }

  #visitCall(call: Node): void {
    const changedAt = isSubstitution(call) ? [2] : (FILLED_ARGUMENTS.get(call.name) ?? []);
    const changed = changedAt.flatMap((index) => call.children[index] ?? []);
    this.#visitAll(call.children.filter((argument) => !changed.includes(argument)));
    for (const target of changed) this.#note(isSubstitution(call) ? 'change' : 'fill', target, { by: call });
    if (changed.length === 0 && isSubstitution(call)) this.uses.fieldChanges.push(call);
    const sortsInPlace = changed.length === 0 && call.name.startsWith('asort');
    if (sortsInPlace && call.children[0]) this.#note('change', call.children[0]);
    if (call.name === 'match') for (const name of ['RSTART', 'RLENGTH']) this.#noteOwn('fill', name, call);
  }

  #visitBinary(node: Node): void {
    if (this.#noteLineTest(node)) return;
    if (node.name !== '&&' && node.name !== '||') return this.#visitAll(node.children);
    this.#visitCondition(node, () => {});
  }

  /** Visits a condition, and calls `onTrue` with all set that its being true implies. */
  #visitCondition(condition: Node, onTrue: () => void): string[] | undefined {
    const [first, ...others] = operandsOf(condition, '&&');
    const [sure, ...alternatives] = operandsOf(first!, '||');
    const isRuledOut = (operand: Node): boolean =>
      this.#lineOfRead !== undefined && truthOf(operand, this.#lineOfRead) === false;
    this.visit(sure!);
    this.#inBranch(() => this.#visitAll(alternatives));
    if (isRuledOut(first!)) return undefined;
    return this.#inBranch(() => {
      for (const operand of others) {
        this.visit(operand);
        if (isRuledOut(operand)) this.#isReached = false;
      }
      onTrue();
    });
  }

  #visitChoice(node: Node): void {
    if (node.kind !== 'ternary' && this.#visitExtreme(node)) return;
    const [condition, chosen, other] = [childOf(node, 0), childOf(node, 1), childOf(node, 2)];
    const truth = truthOf(condition, this.#lineOfRead);
    const ifTrue = this.#visitCondition(condition, () => {
      this.#isEarly ||= truth === false;
      if (node.kind === 'rule' && chosen.kind === 'empty' && this.#isReached) this.#notePrint(node);
      this.visit(chosen);
    });
    const isSure = truth === true && (condition.kind === 'empty' || this.#lineOfRead !== undefined);
    const ifFalse = isSure
      ? undefined
      : this.#inBranch(() => {
          this.#isEarly ||= truth === true;
          this.visit(other);
        });
    const inBoth = new Set(ifFalse);
    const surelySet = ifTrue && ifFalse ? ifTrue.filter((name) => inBoth.has(name)) : (ifTrue ?? ifFalse);
    if (surelySet) for (const name of surelySet) this.#markSet(name);
    else this.#isReached = false;
  }

  /** A loop's body may not run, or not to its end, and a function may never be called. */
  #visitLoop(node: Node): void {
    const body = childOf(node, -1);
    if (node.kind === 'loop') {
      this.visit(childOf(node, 0));
      this.#visitCondition(childOf(node, 1), () => {
        this.#inBranch(() => this.visit(body));
        this.visit(childOf(node, 2));
      });
    } else if (node.kind === 'do') {
      for (const part of node.children) this.#inBranch(() => this.visit(part));
    } else {
      if (node.kind === 'forIn') this.visit(childOf(node, 1));
      this.#inBranch(() => {
        if (node.kind === 'forIn') this.#note('fill', childOf(node, 0), { by: node });
        else for (const { name } of node.children.slice(0, -1)) this.#markSet(name);
        this.visit(body);
      });
    }
  }

  /** Gives the variables that a branch has set, and forgets them. Unset where its end is not reached. */
  #inBranch(visit: () => void): string[] | undefined {
    const outer = { added: this.#added, isReached: this.#isReached, isEarly: this.#isEarly };
    const added: string[] = (this.#added = []);
    visit();
    const isEndReached = this.#isReached;
    for (const name of added) this.#set.delete(name);
    ({ added: this.#added, isReached: this.#isReached, isEarly: this.#isEarly } = outer);
    return isEndReached ? added : undefined;
  }

  #leaveLine(): void {
    const earlier = this.#setAtNext ?? this.#set;
    this.#setAtNext = new Set([...earlier].filter((name) => this.#set.has(name)));
  }

  #markSet(name: string): void {
    if (!this.#set.has(name)) this.#added.push(name);
    this.#set.add(name);
  }

  /** Says whether the node is a use of NR that any work can answer. */
  #noteLineTest(node: Node): boolean {
    const test = startTestOf(node);
    const countsReadLines = valueInRead(node, 1) !== undefined;
    this.uses.earlyLines = Math.max(this.uses.earlyLines, test?.earlyLines ?? 0);
    this.uses.hasStartTests ||= test !== undefined;
    this.uses.countsReadLines ||= countsReadLines;
    return test !== undefined || countsReadLines;
  }

  #notePrint(node: Node): void {
    this.uses.prints.push({ node, isEarly: this.#isEarly });
    if (node.name === 'print') this.#noteOwn('read', 'OFS', node);
    if (node.name !== 'printf') this.#noteOwn('read', 'ORS', node);
  }

  /** For one of awk's own variables, which the text does not name. */
  #noteOwn(role: Role, name: string, by: Node): void {
    this.#note(role, { ...by, kind: 'variable', name, children: [] }, { by });
  }

  #note(role: Role, target: Node, details: Pick<Use, 'by' | 'addition' | 'extreme'> = {}): void {
    const { kind, name, children } = target;
    this.#visitAll(children);
    if (role !== 'read' && (kind === 'field' || name === 'NF')) {
      this.uses.fieldChanges.push(details.by ?? target);
      this.#noteOwn('read', 'OFS', target);
    }
    // awk sets the fields and NF anew for each line.
    if (!['variable', 'element', 'in'].includes(kind) || name === 'NF') return;
    const uses = this.uses.byName.get(name) ?? [];
    this.uses.byName.set(name, uses);
    const isSet = this.#set.has(name);
    uses.push({ role, target, isSet, isEarly: this.#isEarly, goesTo: this.#goesTo, ...details });
    if (kind === 'variable' && (role === 'assign' || role === 'fill')) this.#markSet(name);
  }
}
