import {
  forEachChild,
  type Command,
  type CommandNode,
  type ParsedScript,
  type Pipeline,
  type Statement,
  type SyntaxNode,
} from 'unbash';
import { descendantsOf, wordsOf } from '../syntax.js';
import { inserting, type Edit, type Span } from '../text-edits.js';
import { CHECK, CHECK_AT_EXIT, COUNTED, RULES, type Rule } from './prelude.js';
import { asksForKill, type ScriptTraits } from './script-traits.js';

/**
 * These start no process, so nothing of theirs can be killed. Leaving them alone keeps a `while read` loop
 * fast.
 */
export const BUILTINS = new Set(
  `: [ alias break cd continue declare echo exit export false getopts jobs let local mapfile popd printf
  pushd pwd read readarray readonly return set shift shopt test trap true type typeset ulimit umask unset
  wait`.split(/\s+/),
);

export interface CheckSettings {
  readonly isBash: boolean;
  readonly traits: ScriptTraits;
  /** The rule for each command whose exit status, and not only its death, can fail the attempt. */
  readonly rules: ReadonlyMap<CommandNode, Rule>;
  /** Gives the edit that puts checks into a script which this command gives to another shell. */
  readonly checkInnerScript: (command: Command) => Edit | undefined;
}

/**
 * Works out where a script needs checks, so that no process in it can die unseen. A check keeps `$?`, and is
 * the left side of `&&`, where neither `set -e` nor an ERR trap sees it. No command is moved into a
 * condition, since that would turn `set -e` off inside it.
 */
export class CheckInserter {
  readonly edits: Edit[] = [];
  readonly #settings: CheckSettings;
  /** Inside backticks, the quoting of an inner script would lose its backslashes. */
  #backtickDepth = 0;

  constructor(settings: CheckSettings) {
    this.#settings = settings;
  }

  /** `isStatusSeen`: a lone command here needs no check, since an enclosing check sees its status. */
  visitStatements(statements: readonly Statement[], isStatusSeen: boolean): void {
    const { sendsSignals, waits } = this.#settings.traits;
    for (const statement of statements) {
      const { command, background } = statement;
      if (!background) this.#visit(command, isStatusSeen && statements.length === 1);
      else if (this.#isAwaited(statement))
        this.#checkAtExit(command, this.#ruleOf(command), () => this.#visit(command, true));
      else if (waits && !sendsSignals) this.#visitWithOwnPid(command);
    }
  }

  /**
   * Whether a background command must run to its end. A check around a daemon would hold its caller's stdout
   * open.
   */
  #isAwaited(statement: Statement): boolean {
    const { sendsSignals, readsBackgroundPid, waits } = this.#settings.traits;
    if (sendsSignals || readsBackgroundPid) return false;
    return waits || !descendantsOf(statement).some(({ type }) => type === 'Redirect');
  }

  /** For a background command whose last process must be the one that `$!` names. `wait` gives its status. */
  #visitWithOwnPid(command: Statement['command']): void {
    if (command.type !== 'Pipeline') return this.#visit(command, true);
    if (command.prefixes.length > 0) return;
    for (const stage of command.commands.slice(0, -1)) {
      // In a background pipeline, bash runs a stage's EXIT trap only if the stage is in parentheses.
      this.edits.push(inserting(stage.pos, '( '));
      this.#checkAtExit(stage, this.#ruleOf(stage), () => this.#visit(stage, true));
      this.edits.push(inserting(stage.end, ' )'));
    }
    for (const stage of command.commands.slice(-1)) this.#visit(stage, true);
  }

  #visit(node: SyntaxNode, isStatusSeen: boolean = false): void {
    switch (node.type) {
      case 'CompoundList':
        return this.visitStatements(node.commands, isStatusSeen);
      case 'Pipeline':
        return this.#visitPipeline(node);
      case 'Command':
      case 'Subshell':
      case 'Redirected':
        if (isStatusSeen || !this.#needsCheck(node)) return this.#visitInside(node);
        return this.#checkAfter(node);
      case 'Function':
        // A function's body must stay the compound command that it is.
        if (!this.#settings.traits.printedFunctions.has(node.name.value)) this.#visitInside(node.body);
        return;
      case 'CommandExpansion':
      case 'ArithmeticCommandExpansion':
      case 'ProcessSubstitution':
        return this.#visitSubstitution(node, isStatusSeen);
      case 'Coproc':
        return;
      default:
        return this.#visitInside(node);
    }
  }

  #visitInside(node: SyntaxNode): void {
    if (node.type === 'Redirected') {
      this.#visitInside(node.command);
      for (const redirect of node.redirects) this.#visit(redirect);
      return;
    }
    const substitution = node.type === 'Command' ? assignedSubstitutionOf(node) : undefined;
    if (substitution) return this.#visit(substitution, true);
    const innerScript =
      node.type === 'Command' && this.#backtickDepth === 0 && this.#settings.checkInnerScript(node);
    if (innerScript) this.edits.push(innerScript);
    forEachChild(node, (child) => this.#visit(child));
  }

  #needsCheck(node: CommandNode): boolean {
    if (this.#settings.rules.has(node)) return true;
    if (node.type === 'Redirected') return node.command.type === 'Subshell';
    if (node.type !== 'Command') return node.type === 'Subshell';
    const [program] = wordsOf(node);
    if (program === undefined) return assignedSubstitutionOf(node) !== undefined;
    const { functions, printedFunctions, readsBackgroundPid, sendsSignals } = this.#settings.traits;
    // Only `wait` tells of the death of a background command that has no check around it.
    if (program === 'wait') return readsBackgroundPid && !sendsSignals;
    // A function's commands have checks of their own, and it may return any status.
    if (functions.has(program)) return printedFunctions.has(program);
    return !BUILTINS.has(program);
  }

  #checkAfter(node: CommandNode, pos: number = node.pos): void {
    const rule = this.#ruleOf(node);
    const check = this.#check([`${RULES[rule]} $?`]);
    this.edits.push(inserting(pos, '{ '));
    this.#visitInside(node);
    // Under `set -e` the report of no match must come first, and the check then ends the script in grep's
    // place.
    const ending = rule === 'finalGrep' ? ` && :; ${check}; }` : `; ${check} && ${this.#noOperation}; }`;
    this.edits.push(inserting(node.end, ending));
  }

  /**
   * bash has every stage's status in PIPESTATUS. Where that is missing, or the script could end before a
   * check has read it, or reads it itself, each stage has a check of its own.
   */
  #visitPipeline({ commands: stages, prefixes }: Pipeline): void {
    const { isBash, traits } = this.#settings;
    const [first] = stages;
    const last = stages.at(-1);
    if (!first || !last) return;
    // In dash, `time` is a program, and the first word of the first stage.
    const timePos = isBash ? undefined : prefixes.find(({ type }) => type === 'Time')?.pos;
    if (first === last) return timePos === undefined ? this.#visit(first) : this.#checkAfter(first, timePos);
    const usesPipeStatus = isBash && !traits.readsPipeStatus;
    const checksEachStage = !usesPipeStatus || (traits.mayExitOnError && !traits.trapsErrors);
    if (usesPipeStatus) this.edits.push(inserting(first.pos, '{ '));
    for (const stage of stages) {
      const pos = stage === first ? (timePos ?? stage.pos) : stage.pos;
      const visitStage = (): void => this.#visit(stage, true);
      if (!checksEachStage || (stage === last && traits.usesLastPipe)) visitStage();
      else this.#checkAtExit({ pos, end: stage.end }, this.#ruleOf(stage), visitStage);
    }
    if (!usesPipeStatus) return;
    const pairs = stages.map((stage, index) => `${RULES[this.#ruleOf(stage)]} \${PIPESTATUS[${index}]}`);
    this.edits.push(inserting(last.end, `; ${this.#check(pairs)} && ${this.#noOperation}; }`));
  }

  #visitSubstitution(
    node: Span & { text: string; script: ParsedScript | undefined },
    isStatusSeen: boolean,
  ): void {
    const { script } = node;
    const first = script?.commands[0];
    const last = script?.commands.at(-1);
    // With escaped backticks in it, a script's offsets are not those of the text around it.
    if (!script || !first || !last || script.errors?.length || script.source !== undefined) return;
    const { command } = first;
    // Such as `$(<file)` and `$(jobs)`, which mean something else in a further subshell.
    const isLoneBuiltin = first === last && command.type === 'Command' && !this.#needsCheck(command);
    const backticks = node.text.startsWith('`') ? 1 : 0;
    const visitScript = (): void => this.visitStatements(script.commands, true);
    this.#backtickDepth += backticks;
    const { isBash, rules, traits } = this.#settings;
    // Only in a top-level script that kills nothing is every such subshell sure to reach its end.
    const isCounted = isBash && rules.size > 0 && !traits.sendsSignals && /^(\$\(|`)/.test(node.text);
    const span = { pos: first.pos, end: last.end };
    if (isStatusSeen || isLoneBuiltin || last.background) visitScript();
    else this.#checkAtExit(span, this.#ruleOf(last.command), visitScript, isCounted);
    this.#backtickDepth -= backticks;
  }

  /**
   * For commands that have a subshell to themselves. They get a second one, so that the first sees even
   * SIGKILL.
   */
  #checkAtExit({ pos, end }: Span, rule: Rule, visitInside: () => void, isCounted: boolean = false): void {
    if (this.#settings.traits.tracesReturns) return visitInside();
    const mode = RULES[rule] + (isCounted ? COUNTED : '');
    const arming = `${CHECK_AT_EXIT} ${mode}${this.#lastArgument} && ${this.#noOperation}`;
    const nests = !this.#settings.traits.trapsErrors;
    this.edits.push(inserting(pos, nests ? `{ ${arming}; ( ` : `{ ${arming}; { `));
    visitInside();
    this.edits.push(inserting(end, nests ? ' ); }' : '; }; }'));
  }

  #ruleOf(node: Statement['command']): Rule {
    const { rules, traits } = this.#settings;
    const rule = node.type === 'AndOr' || node.type === 'Pipeline' ? undefined : rules.get(node);
    const isTimeout = (inner: SyntaxNode): boolean => inner.type === 'Command' && asksForKill(wordsOf(inner));
    const mayBeKilled = traits.asksForKill && [node, ...descendantsOf(node)].some(isTimeout);
    return rule ?? (mayBeKilled ? 'unchecked' : 'death');
  }

  #check(rulesAndStatuses: readonly string[]): string {
    const words = `${rulesAndStatuses.join(' ')} $?${this.#lastArgument}`;
    if (!this.#settings.traits.tracesReturns) return `${CHECK} ${words}`;
    return `( set -- ${words}; trap - RETURN; ${CHECK} "$@" )`;
  }

  get #noOperation(): string {
    return `:${this.#lastArgument}`;
  }

  /** A last argument for each inserted command, so that `$_` keeps its value. */
  get #lastArgument(): string {
    return this.#settings.traits.readsLastArgument ? ' "${_-}"' : '';
  }
}

/** For an assignment such as `x=$(…)`, the one substitution whose status is the assignment's. */
function assignedSubstitutionOf(command: Command): SyntaxNode | undefined {
  if (command.name) return undefined;
  const isSubstitution = ({ type }: SyntaxNode): boolean =>
    /CommandExpansion$|^ProcessSubstitution$/.test(type);
  const substitutions = descendantsOf(command, isSubstitution).filter(isSubstitution);
  const [only] = substitutions;
  return substitutions.length === 1 && only?.type === 'CommandExpansion' ? only : undefined;
}
