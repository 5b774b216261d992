// awk's own variables, and the types of values.
import { childOf, isSubstitution, type Node } from './syntax.js';
import type { Use } from './uses.js';

/** awk reads these by itself, some before a line's first statement could set them. */
const READ_UNNAMED = new Set(
  `NR FNR FS RS SUBSEP CONVFMT OFMT FILENAME FPAT FIELDWIDTHS IGNORECASE BINMODE LINT PREC ROUNDMODE ARGC
  ARGV ARGIND ENVIRON PROCINFO SYMTAB FUNCTAB RT ERRNO TEXTDOMAIN`.split(/\s+/),
);
const TEXT_FUNCTIONS = new Set(['substr', 'sprintf', 'tolower', 'toupper', 'gensub']);
const NUMBER_FUNCTIONS = new Set(
  'length index split sub gsub match int sqrt exp log sin cos atan2 strtonum mktime and or xor'.split(' '),
);
/** A longer chain of assignments from one variable to the next is not followed. */
const CHAIN_MAX = 8;

/** `input` is compared as a number if it looks like one. `text` is that, or a string. */
export type Type = 'number' | 'input' | 'text';

export function isReadUnnamed(name: string): boolean {
  return READ_UNNAMED.has(name);
}

/** Whether a function is awk's own, and depends on its arguments alone. */
export function isPlainFunction(name: string): boolean {
  return TEXT_FUNCTIONS.has(name) || NUMBER_FUNCTIONS.has(name);
}

/** Finds an expression's type from all that is ever assigned to its variables. Unset is any type. */
export class Types {
  readonly #usesOf: (name: string) => readonly Use[];
  readonly #isSetByOption: (name: string) => boolean;
  readonly #fieldType: Type | undefined;
  readonly #known = new Map<string, Type | undefined>();
  #chainLength = 0;

  constructor(
    usesOf: (name: string) => readonly Use[],
    fieldChanges: readonly Node[],
    isSetByOption: (name: string) => boolean,
  ) {
    this.#usesOf = usesOf;
    this.#isSetByOption = isSetByOption;
    this.#fieldType = commonTypeOf(['input', ...fieldChanges.map(storedInField)]);
  }

  of(node: Node): Type | undefined {
    switch (node.kind) {
      case 'string':
        return 'text';
      case 'field':
        return this.#fieldType;
      case 'variable':
      case 'element':
        return ['NF', 'NR', 'FNR'].includes(node.name) ? 'number' : this.#ofVariable(node.name);
      case 'group':
        return this.of(childOf(node, 0));
      case 'assign':
        return node.name === '=' ? this.of(childOf(node, 1)) : 'number';
      case 'ternary':
        return commonTypeOf(node.children.slice(1).map((branch) => this.of(branch)));
      case 'call':
        return TEXT_FUNCTIONS.has(node.name) ? 'text' : 'number';
      default:
        return node.kind === 'binary' && node.name === '' ? 'text' : 'number';
    }
  }

  #ofVariable(name: string): Type | undefined {
    if (this.#known.has(name) || this.#chainLength === CHAIN_MAX) return this.#known.get(name);
    this.#known.set(name, undefined);
    this.#chainLength++;
    const changes = this.#usesOf(name).filter(({ role }) => !['read', 'index', 'test'].includes(role));
    const types = changes.map((use) => this.#storedBy(use));
    this.#chainLength--;
    if (this.#isSetByOption(name)) types.push('input');
    this.#known.set(name, types.length === 0 ? 'text' : commonTypeOf(types));
    return this.#known.get(name);
  }

  #storedBy({ role, by, target }: Use): Type | undefined {
    if (role === 'add' || ['RSTART', 'RLENGTH'].includes(target.name)) return 'number';
    if (by?.kind === 'call') return storedBySubstitution(by) ?? 'input';
    return by?.kind === 'assign' || by?.kind === 'increment' ? this.of(by) : undefined;
  }
}

export function commonTypeOf(types: readonly (Type | undefined)[]): Type | undefined {
  const distinct = new Set(types);
  if (distinct.size === 1) return types[0];
  return distinct.has('number') || distinct.has(undefined) ? undefined : 'text';
}

function storedInField(change: Node): Type | undefined {
  const value = change.name === '=' ? childOf(change, 1) : undefined;
  const isText = value?.kind === 'call' ? TEXT_FUNCTIONS.has(value.name) : value?.kind === 'field';
  return isText ? 'text' : storedBySubstitution(change);
}

function storedBySubstitution(node: Node): Type | undefined {
  return isSubstitution(node) ? 'text' : undefined;
}
