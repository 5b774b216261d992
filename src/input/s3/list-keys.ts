import { ListObjectsV2Command } from '@aws-sdk/client-s3';
import { s3LocationOf } from '../../model/url.js';
import { OPENING_PATIENCE_MS, TRANSFER_PATIENCE_MS, withRetries } from '../http/retries.js';
import { askS3 } from './client.js';

/** The rest of each key that starts with the URL's. */
export async function keysUnder(url: string): Promise<string[]> {
  const { bucket, key: prefix } = s3LocationOf(url);
  const keys: string[] = [];
  let token: string | undefined;
  do {
    // XML cannot carry every character that a key may hold.
    const command = new ListObjectsV2Command({
      Bucket: bucket,
      Prefix: prefix,
      ContinuationToken: token,
      EncodingType: 'url',
    });
    const patienceMs = token === undefined ? OPENING_PATIENCE_MS : TRANSFER_PATIENCE_MS;
    const page = await withRetries(patienceMs, new AbortController().signal, () =>
      askS3(bucket, (client) => client.send(command)),
    );
    for (const { Key: key = '' } of page.Contents ?? []) {
      const decoded = page.EncodingType === 'url' ? decodeURIComponent(key.replaceAll('+', ' ')) : key;
      keys.push(decoded.slice(prefix.length));
    }
    token = page.NextContinuationToken;
  } while (token);
  return keys;
}
