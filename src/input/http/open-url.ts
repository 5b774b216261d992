import { setMaxListeners } from 'node:events';
import type { SourceDescription } from '../../model/source.js';
import { isS3 } from '../../model/url.js';
import type { SourceResources, StoredInput } from '../sources/stored-input.js';
import { decoded } from './content-encoding.js';
import { Download } from './download.js';
import { HttpSource } from './http-source.js';
import { probe } from './probe.js';
import type { Target } from './request.js';
import { HttpTarget } from './target.js';

export async function openUrl(
  description: SourceDescription,
  resources: SourceResources,
): Promise<StoredInput> {
  const requests = new AbortController();
  const target = await targetAt(description.path, requests.signal);
  // Each request that is under way listens to the signal.
  setMaxListeners(0, requests.signal);
  const close = (): void => requests.abort();
  resources.onWait?.(close);
  const found = await probe(target);
  const origin = {
    description,
    identity: { version: () => found.version },
    contentName: target.contentName,
  };
  if (found.kind === 'stream') {
    let chunks = new Download(target, found.state).chunks(found.answer);
    for (const encoding of found.state.encodings.toReversed()) chunks = decoded(encoding, chunks);
    return { kind: 'stream', producer: { chunks, close }, origin };
  }
  const source = new HttpSource(found.size, {
    ...origin,
    target,
    state: found.state,
    sample: found.sample,
    requests,
  });
  return { kind: 'ranges', source, start: found.sample };
}

/** The version of the object that is at a URL now. Unset where it has none, or cannot be reached. */
export async function versionAtUrl(
  url: string,
  onWait?: SourceResources['onWait'],
): Promise<string | undefined> {
  const requests = new AbortController();
  onWait?.(() => requests.abort());
  try {
    const found = await probe(await targetAt(url, requests.signal));
    return found.version;
  } catch {
    return undefined;
  } finally {
    requests.abort();
  }
}

async function targetAt(url: string, signal: AbortSignal): Promise<Target> {
  return isS3(url)
    ? new (await import('../s3/s3-target.js')).S3Target(url, signal)
    : new HttpTarget(url, signal);
}
