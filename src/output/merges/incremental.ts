import { Spool, type SpoolView } from '../spool.js';
import type { Merge, MergeContext } from './merge.js';

/** A merge whose result grows with each work, so that serial stages can read it while works still run. */
export abstract class IncrementalMerge implements Merge {
  /** The part of the result that is final, and has not been taken. */
  protected readonly ready: Spool;

  constructor({ store }: MergeContext) {
    this.ready = new Spool(store);
  }

  abstract add(output: SpoolView, from: number): void | Promise<void>;

  takeReady(into: Spool): void {
    into.takeOver(this.ready);
  }

  finish(into: Spool): void {
    this.takeReady(into);
  }

  close(): void {
    this.ready.free();
  }
}
