import { createHash } from 'node:crypto';
import { dirname, resolve } from 'node:path';
import { versionAt } from '../input/changes/fingerprint.js';
import { StreamSource } from '../input/sources/stream-source.js';
import type { CommandSpec } from '../manager/command/command-spec.js';
import type { JobHost } from '../manager/job-host.js';
import { inOrderTo } from '../manager/task.js';
import type { Destination } from '../output/destination.js';
import { Page } from './page.js';
import type { ImageRequests } from './requests.js';

const TIMEOUT_MS_DEFAULT = 30_000;

export interface OcrOptions {
  readonly output: string | undefined;
  readonly language: string | undefined;
  /** For fetching an image, and again for reading it. An image that runs out of time is shown as unread. */
  readonly timeoutMs: number | undefined;
  readonly retries: number | undefined;
}

/**
 * Runs one job, with a work for each image and the page as its merge. Returns how many images were not read.
 */
export async function runOcr(
  host: JobHost,
  requests: ImageRequests,
  destination: Destination,
  options: OcrOptions,
): Promise<number> {
  const { output, language = 'eng', timeoutMs = TIMEOUT_MS_DEFAULT, retries } = options;
  const { list, embedsFiles } = requests;
  const { Eta } = await import('eta');
  let page: Page | undefined;
  const spec: CommandSpec = {
    // tesseract's own threads only get in each other's way when several run side by side.
    worker: {
      kind: 'persistent',
      shipped: { name: 'ocr' },
      argv: [language, String(timeoutMs)],
      env: { OMP_THREAD_LIMIT: '1' },
    },
    header: 'first',
    identity: { '--language': language, '--cluster': embedsFiles ? 'given' : 'not given' },
    ownMerge: (context) => {
      page = new Page(new Eta(), { list, directory: output && dirname(resolve(output)) }, context);
      return page;
    },
  };
  const source = (): StreamSource =>
    new StreamSource({ chunks: requests.lines(), close: () => {} }, host.store.spill);
  await host.submit({
    input: {
      kind: 'generated',
      name: list.path,
      open: source,
      version: versionOf(requests),
      lines: list.entries.length,
    },
    output: inOrderTo(destination),
    options: { rangeSize: 1, retries },
    spec: () => Promise.resolve(spec),
  }).summary;
  return page?.unreadImages ?? 0;
}

/** What a resumed run must share with the journal, for the requests to lie at the same offsets. */
function versionOf({ list, embedsFiles }: ImageRequests): string {
  const sources = list.entries.map(({ source }) => source);
  const fileVersions = embedsFiles && sources.map((path) => versionAt(path));
  return createHash('sha256')
    .update(JSON.stringify([sources, fileVersions]))
    .digest('hex');
}
