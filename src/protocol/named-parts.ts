// All of an attempt's outputs, as a trial and the checks compare them.
import type { HeldFile } from '../model/held-files.js';
import type { Range } from '../model/range.js';
import { heldPartsOf } from './held-part.js';
import { partsOf, type Readable } from './output-parts.js';

/** What follows the main output in an attempt's bytes. */
export interface OutputLayout {
  /** The FILE of each `{out:FILE}`. */
  readonly further: readonly string[];
  readonly hasHeldFiles: boolean;
}

export interface NamedParts {
  readonly main: Range;
  /** `declared` is an `{out:FILE}`. A directory that holds any of these is left out. */
  readonly files: readonly (Range & {
    readonly name: string;
    readonly kind: HeldFile['kind'] | 'declared';
  })[];
  readonly removed: readonly string[];
}

export function namedPartsOf(output: Readable, { further, hasHeldFiles }: OutputLayout): NamedParts {
  const { rest, parts } = hasHeldFiles ? heldPartsOf(output) : { rest: output.size, parts: [] };
  const own = partsOf({ size: rest, read: (from, length) => output.read(from, length) }, further.length);
  const declared = own.further.map((range, index) => ({
    name: further[index]!,
    kind: 'declared' as const,
    ...range,
  }));
  return {
    main: own.main,
    files: [...declared, ...parts.filter(({ kind }) => kind !== 'parent' && kind !== 'removed')],
    removed: parts.filter(({ kind }) => kind === 'removed').map(({ name }) => name),
  };
}
