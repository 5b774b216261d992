import { GangsawError } from '../model/errors.js';
import { excerpt, textOfBytes } from '../model/text.js';
import type { Stripper } from './header.js';
import type { SpoolView } from './spool.js';

const LEAD_BYTES_MAX = 24;
/** Stands for the column names where a module's results are text. */
const NO_NAMES = Buffer.from('\n');

/**
 * For a Python module, whose dicts' keys become the output's header. No work knows if it is the first to have
 * a result, so each output has a lead: `L` before lines of text, or `NLENGTH ` before a row of column names
 * of that length. This strips every lead, and all rows of names but the first.
 */
export class ColumnNamesStripper implements Stripper {
  /** The names in the first output that was not empty. */
  firstLine: Buffer | undefined;

  /** `firstLine` is that of the run that is being resumed. */
  constructor(firstLine: Buffer | undefined) {
    this.firstLine = firstLine;
  }

  bytesToStrip(output: SpoolView): number {
    if (output.size === 0) return 0;
    const start = output.read(0, LEAD_BYTES_MAX).toString('latin1');
    const [lead = 'L', length = 0] = /^N(\d+) /.exec(start) ?? [];
    const namesBytes = Number(length);
    const names = namesBytes === 0 ? NO_NAMES : Buffer.from(output.read(lead.length, namesBytes));
    if (!this.firstLine) {
      this.firstLine = names;
      return lead.length;
    }
    if (names.equals(this.firstLine)) return lead.length + namesBytes;
    throw new GangsawError(
      'every result of the module must have the same keys in the same order, but ' +
        `${describe(names)} follows ${describe(this.firstLine)}`,
    );
  }
}

function describe(names: Buffer): string {
  return names.equals(NO_NAMES) ? 'text' : excerpt(textOfBytes(names).trimEnd());
}
