import { dirname, resolve } from 'node:path';
import type { SyntaxNode } from 'unbash';

/** What a script's variables most likely hold when it runs. */
export interface Scope {
  /** The variables that the script itself assigns. One that it assigns several times has no value here. */
  readonly assigned: ReadonlyMap<string, string | undefined>;
  /** Where the script lies, if it is not on a command line. */
  readonly file?: string;
}

const VARIABLE = /\$(?:(\w+)|\{(\w+)\})/g;
const WITH_DEFAULT = /\$\{([A-Za-z_]\w*):[-=]([^{}]*)\}/g;
/** The usual spellings of the directory that a script lies in. */
const OWN_DIRECTORY =
  /^(\$\(dirname (-- )?"?\$\{?(0|BASH_SOURCE(\[0\])?)\}?"?\)|\$\{(0|BASH_SOURCE(\[0\])?)%\/\*\})/;

/** `nodes` are all those of a script, in the order of its text. */
export function scopeOf(nodes: readonly SyntaxNode[], file?: string): Scope {
  const assigned = new Map<string, string | undefined>();
  const scope = { assigned, file };
  for (const node of nodes) {
    if (node.type !== 'Assignment' || node.name === undefined) continue;
    const value = node.value?.type === 'Word' ? likelyValueOf(node.value.value, scope) : undefined;
    assigned.set(node.name, assigned.has(node.name) ? undefined : value);
  }
  return scope;
}

/** A script's word, with `~`, variables and `$(dirname "$0")` filled in. What is not known stays as typed. */
export function likelyValueOf(word: string, { assigned, file }: Scope): string {
  const valueOf = (name: string): string | undefined => {
    if (assigned.has(name)) return assigned.get(name);
    return name === 'PWD' ? process.cwd() : process.env[name];
  };
  return word
    .replaceAll('\0', '')
    .replace(/^~(?=\/)/, '$HOME')
    .replace(OWN_DIRECTORY, (whole) => (file === undefined ? whole : resolve(dirname(file))))
    .replace(WITH_DEFAULT, (_, name: string, fallback: string) => valueOf(name) || fallback)
    .replace(VARIABLE, (whole, bare?: string, braced?: string) => valueOf(bare ?? braced ?? '') ?? whole);
}
