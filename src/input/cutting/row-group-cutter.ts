import type { Format } from '../../model/format.js';
import type { Container } from '../containers/container.js';
import { Cutter } from './cutter.js';

/** Cuts a container only where one of its own groups of records ends. */
export class RowGroupCutter extends Cutter {
  readonly #container: Container;

  constructor(container: Container, format: Format, recordsStart: number) {
    super(container.records, format, recordsStart);
    this.#container = container;
  }

  override next(from: number, target: number, limit: number = Infinity): Promise<number> {
    const groupEnd = target > this.recordsStart ? this.#container.groupEndAt?.(target) : undefined;
    return super.next(from, groupEnd ?? target, limit);
  }
}
