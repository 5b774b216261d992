import { createHash } from 'node:crypto';
import { dirname, resolve } from 'node:path';
import { versionAt } from '../input/open-source.js';
import { StreamSource } from '../input/stream-source.js';
import type { Engine } from '../manager/engine.js';
import type { Recipe } from '../manager/recipe.js';
import { Page } from './page.js';
import { recordsOf } from './list.js';

const TIMEOUT_MS_DEFAULT = 30_000;

export interface OcrOptions {
  readonly list: string;
  readonly sources: readonly string[];
  readonly output: string | undefined;
  readonly language: string | undefined;
  /** For fetching an image, and again for reading it. An image that runs out of time is shown as such, and fails nothing. */
  readonly timeoutMs: number | undefined;
  readonly retries: number | undefined;
  readonly onCluster: boolean;
}

/** One job, with a work for each image, whose merge is the page. Gives how many images could not be read. */
export async function runOcr(engine: Engine, options: OcrOptions): Promise<number> {
  const {
    list,
    sources,
    output,
    language = 'eng',
    timeoutMs = TIMEOUT_MS_DEFAULT,
    retries,
    onCluster,
  } = options;
  const { Eta } = await import('eta');
  let page: Page | undefined;
  const recipe: Recipe = {
    // tesseract's own threads only get in each other's way when several run side by side.
    worker: {
      kind: 'persistent',
      shipped: 'ocr',
      argv: [language, String(timeoutMs)],
      env: { OMP_THREAD_LIMIT: '1' },
    },
    header: 'first',
    identity: { '--language': language, '--cluster': onCluster ? 'given' : 'not given' },
    merge: (context) =>
      (page = new Page(
        new Eta(),
        { list, images: sources.length, directory: output && dirname(resolve(output)) },
        context,
      )),
  };
  const source = (): StreamSource =>
    new StreamSource(
      { chunks: recordsOf(sources, list, onCluster), close: () => {} },
      engine.context.store.spill,
    );
  const version = createHash('sha256')
    .update(JSON.stringify([sources, onCluster && sources.map((path) => versionAt(path))]))
    .digest('hex');
  await engine.submit({
    path: list,
    made: { source, version, lines: sources.length },
    options: { rangeSize: 1, retries },
    recipe: () => Promise.resolve(recipe),
  }).summary;
  return page?.unread ?? 0;
}
