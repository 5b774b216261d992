import type { IncomingMessage } from 'node:http';
import { GetObjectCommand } from '@aws-sdk/client-s3';
import { GangsawError } from '../../model/errors.js';
import type { Range } from '../../model/range.js';
import { isS3Prefix, s3LocationOf } from '../../model/url.js';
import { RANGE_NOT_SATISFIABLE, answerOf, type Answer, type Target } from '../http/request.js';
import { askS3, statusOf } from './client.js';

/** The answer to any range of an empty object. */
const NO_RANGE: Answer = {
  status: RANGE_NOT_SATISFIABLE,
  statusText: '',
  headers: {},
  body: async function* () {},
  close: () => {},
};

export class S3Target implements Target {
  readonly contentName: string;
  readonly signal: AbortSignal;
  readonly #bucket: string;

  constructor(url: string, signal: AbortSignal) {
    if (isS3Prefix(url)) throw new GangsawError('it is a prefix; here, name the objects under it');
    const { bucket, key } = s3LocationOf(url);
    this.contentName = key;
    this.signal = signal;
    this.#bucket = bucket;
  }

  get(range: Range | undefined): Promise<Answer> {
    const { signal } = this;
    const object = { Bucket: this.#bucket, Key: this.contentName };
    const command = new GetObjectCommand({
      ...object,
      Range: range && `bytes=${range.start}-${range.end - 1}`,
    });
    return askS3(this.#bucket, async (client) => {
      try {
        const { Body } = await client.send(command, { abortSignal: signal });
        return answerOf(Body as IncomingMessage, signal);
      } catch (error) {
        if (statusOf(error) === RANGE_NOT_SATISFIABLE) return NO_RANGE;
        throw error;
      }
    });
  }
}
