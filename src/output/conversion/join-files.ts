import { loadFormat } from '../../containers/formats.js';
import { GangsawError, reasonOf } from '../../model/errors.js';
import type { ContainerName } from '../../model/format.js';
import { partOf, type Readable } from '../../protocol/output-parts.js';
import { chunksOfPieces } from '../container-join.js';

/** One file of the whole files that several jobs have printed, one after another. */
export async function* joinFiles(name: ContainerName, printed: Readable): AsyncGenerator<Buffer> {
  const format = await loadFormat(name);
  const join = format.startJoin();
  try {
    for (const range of format.filesIn(printed)) {
      const file = partOf(printed, range);
      yield* chunksOfPieces(file, join.add(file));
    }
  } catch (error) {
    if (!(error instanceof GangsawError)) throw error;
    throw new GangsawError(
      `the inputs' outputs cannot be joined, since ${reasonOf(error)}; --output-dir would keep them apart`,
    );
  }
  yield join.end();
}
