import { describeVerdict } from '../commands/wording/verdict-text.js';
import { GangsawError } from '../model/errors.js';
import type { Obstacle } from '../model/verdict.js';
import type { SpoolView } from './spool.js';

/** A work's output is not what its plan provides for. Its job can still fall back to the serial run. */
export class Obstructed extends GangsawError {
  readonly obstacle: Obstacle;

  constructor(obstacle: Obstacle) {
    super(describeVerdict(obstacle));
    this.obstacle = obstacle;
  }
}

/** Cuts the trailer off a work's output, which must have it. `file` is unset for the main output. */
export function cutTrailer(output: SpoolView, trailer: Buffer, file: string | undefined): void {
  const start = output.size - trailer.length;
  if (start < 0 || !output.read(start).equals(trailer)) throw new Obstructed({ kind: 'cannotJoin', file });
  output.cutTo(start);
}
