import { PiecedSource } from '../input/sources/pieced-source.js';
import type { CommandSpec } from '../manager/command/command-spec.js';
import type { Extent, Source } from '../model/source.js';
import type { Merge } from '../output/merges/merge.js';
import { Spool, type SpoolStore, type SpoolView } from '../output/spool.js';
import { LF } from '../records/scanner.js';
import { extentsOf, joined } from './sorted-lines.js';

/** Keeps the output of one phase's jobs on disk, as the next phase's input. */
export class KeptOutputs {
  readonly #store: SpoolStore;
  readonly #spools: SpoolView[] = [];
  /** For each job, its works' outputs in file order. */
  readonly #outputs: Source[][] = [];
  #newline: Extent[] | undefined;

  constructor(store: SpoolStore) {
    this.#store = store;
  }

  /** Every work's output. None is empty, and each job's last one ends in a newline. */
  get sources(): Source[] {
    return this.#outputs.flat();
  }

  outputOf(job: number): Source {
    return joined(this.#outputs[job] ?? []);
  }

  /** `spec`, with its output kept here. If its plan has a merge, the merged output is what is kept. */
  withOutputKept(spec: CommandSpec, job: number): CommandSpec {
    return { ...spec, ownMerge: (_, planned) => this.#keepingMerge(spec, job, planned) };
  }

  free(): void {
    for (const spool of this.#spools.splice(0)) spool.free();
  }

  #keepingMerge(spec: CommandSpec, job: number, planned: Merge | undefined): Merge {
    const outputs: Source[] = [];
    // A known filter, such as `tr -d '\n'`, may continue an output line in its next work.
    const linesSpanWorks = spec.header === 'first';
    let endsMidLine = false;
    const endLastLine = (): void => {
      if (endsMidLine) outputs.push(new PiecedSource(this.#newlineExtents()));
    };
    const keep = (borrowed: SpoolView, from: number): void => {
      if (borrowed.size === from) return;
      const output = borrowed.transfer();
      this.#spools.push(output);
      const whole = new PiecedSource(output.extents());
      if (!linesSpanWorks) endLastLine();
      outputs.push(new PiecedSource(extentsOf(whole, from, whole.size)));
      endsMidLine = output.read(output.size - 1)[0] !== LF;
    };
    return {
      feedsNextPhase: true,
      subtractsHeaderOutput: planned?.subtractsHeaderOutput,
      add: (output, from, headerOutput) =>
        planned ? planned.add(output, from, headerOutput) : keep(output, from),
      finish: async () => {
        const merged = new Spool(this.#store);
        try {
          await planned?.finish(merged);
          keep(merged, 0);
        } finally {
          merged.free();
        }
        endLastLine();
        this.#outputs[job] = outputs;
      },
      close: () => planned?.close?.(),
    };
  }

  #newlineExtents(): Extent[] {
    if (this.#newline) return this.#newline;
    const spool = new Spool(this.#store);
    this.#spools.push(spool);
    spool.append(Buffer.of(LF));
    this.#newline = spool.extents();
    return this.#newline;
  }
}
