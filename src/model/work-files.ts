/** The files that a filter's placeholders stand for. Each attempt has its own, in a temporary directory. */
export interface WorkFiles {
  /** Whether the command has `{in}`. */
  readonly hasIn: boolean;
  /** Whether the command has `{out}`. */
  readonly hasOut: boolean;
  /** The FILE of each `{out:FILE}`. */
  readonly further: readonly string[];
  /** For `{out}`, with its dot, since tools choose a format by it. Default: the input's. */
  readonly outExtension?: string;
}

/** A script finds the paths in these variables. */
export const IN_VARIABLE = 'GANGSAW_IN';
export const OUT_VARIABLE = 'GANGSAW_OUT';

/** `index` is that of the FILE in `WorkFiles.further`. */
export function furtherVariable(index: number): string {
  return `${OUT_VARIABLE}_${index + 1}`;
}

/** What ends an argument that is to end in a variable's path. */
export function markerOf(variable: string): string {
  return `{$${variable}}`;
}
