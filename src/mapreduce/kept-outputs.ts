import { PiecedSource } from '../input/pieced-source.js';
import type { CommandSpec } from '../manager/command-spec.js';
import type { Extent, Source } from '../model/source.js';
import type { Merge, MergeContext } from '../output/merges/merge.js';
import { Spool, type SpoolStore, type SpoolView } from '../output/spool.js';
import { LF } from '../records/scanner.js';
import { extentsOf, joined } from './sorted-lines.js';

/** Keeps the output of one step's jobs on disk, as the next step's input. */
export class KeptOutputs {
  readonly #store: SpoolStore;
  readonly #spools: SpoolView[] = [];
  /** For each job, its works' outputs in file order. */
  readonly #outputs: Source[][] = [];
  #newline: Extent[] | undefined;

  constructor(store: SpoolStore) {
    this.#store = store;
  }

  /** None is empty, and each job's last ends in a newline. */
  get sources(): Source[] {
    return this.#outputs.flat();
  }

  outputOf(job: number): Source {
    return joined(this.#outputs[job] ?? []);
  }

  /** `spec`, with its output kept here. A merge that it has comes first. */
  keeping(spec: CommandSpec, job: number): CommandSpec {
    return { ...spec, merge: (context) => this.#intake(spec, job, context) };
  }

  free(): void {
    for (const spool of this.#spools.splice(0)) spool.free();
  }

  #intake(spec: CommandSpec, job: number, context: MergeContext): Merge {
    const outputs: Source[] = [];
    this.#outputs[job] = outputs;
    const inner = spec.merge?.(context);
    // A command that is known to work line by line, as `tr -d '\n'` is, may go on with a line in its next work.
    const linesSpanWorks = spec.header === 'first';
    let endsMidLine = false;
    const endLastLine = (): void => {
      if (endsMidLine) outputs.push(new PiecedSource(this.#newlineExtents()));
    };
    const keep = (lent: SpoolView, from: number): void => {
      if (lent.size === from) return;
      const output = lent.transfer();
      this.#spools.push(output);
      const whole = new PiecedSource(output.extents());
      if (!linesSpanWorks) endLastLine();
      outputs.push(new PiecedSource(extentsOf(whole, from, whole.size)));
      endsMidLine = output.read(output.size - 1)[0] !== LF;
    };
    return {
      feedsNextStep: true,
      subtractsHeaderOutput: inner?.subtractsHeaderOutput,
      add: (output, from, headerOutput) =>
        inner ? inner.add(output, from, headerOutput) : keep(output, from),
      finish: async () => {
        const merged = new Spool(this.#store);
        try {
          await inner?.finish(merged);
          keep(merged, 0);
        } finally {
          merged.free();
        }
        endLastLine();
      },
      close: () => inner?.close?.(),
    };
  }

  #newlineExtents(): Extent[] {
    if (this.#newline) return this.#newline;
    const spool = new Spool(this.#store);
    this.#spools.push(spool);
    spool.append(Buffer.of(LF));
    return (this.#newline = spool.extents());
  }
}
