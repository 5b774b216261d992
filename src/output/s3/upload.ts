import { createHash } from 'node:crypto';
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import {
  AbortMultipartUploadCommand,
  CompleteMultipartUploadCommand,
  CreateMultipartUploadCommand,
  HeadObjectCommand,
  PutObjectCommand,
  UploadPartCommand,
  type CompletedPart,
  type S3Client,
} from '@aws-sdk/client-s3';
import { OPENING_PATIENCE_MS, TRANSFER_PATIENCE_MS, withRetries } from '../../input/http/retries.js';
import { askS3, statusOf } from '../../input/s3/client.js';
import { GangsawError } from '../../model/errors.js';
import { MiB } from '../../model/limits.js';
import { isS3Prefix, s3LocationOf } from '../../model/url.js';
import type { Readable } from '../../protocol/output-parts.js';

const PART_BYTES_MIN = 16 * MiB;
const PARTS_MAX = 10_000;
const PARTS_AT_ONCE = 4;
const NOT_FOUND = 404;
/** A stopped run waits no longer than this to tidy up. */
const ABORT_MS_MAX = 2000;

/** The folders in which this process has been seen to be allowed to write. */
const writableFolders = new Set<string>();

/** An object that a complete output is to become. S3 shows an upload only once all of it has arrived. */
export class S3Output {
  readonly #object: { readonly Bucket: string; readonly Key: string };
  readonly #signal: AbortSignal;

  constructor(url: string, signal: AbortSignal) {
    if (isS3Prefix(url)) throw new GangsawError('it is a prefix, which --output-dir takes');
    const { bucket, key } = s3LocationOf(url);
    this.#object = { Bucket: bucket, Key: key };
    this.#signal = signal;
  }

  /** Begins an upload and drops it, so that a refusal comes before the work and not after it. */
  async requireWritable(): Promise<void> {
    const { Bucket, Key } = this.#object;
    const folder = `${Bucket}/${Key.replace(/[^/]*$/, '')}`;
    if (writableFolders.has(folder)) return;
    await this.#abort(await this.#begin(OPENING_PATIENCE_MS));
    writableFolders.add(folder);
  }

  /** Unset where there is no such object. */
  etag(): Promise<string | undefined> {
    return this.#ask(async (client, options) => {
      try {
        return (await client.send(new HeadObjectCommand(this.#object), options)).ETag;
      } catch (error) {
        if (statusOf(error) === NOT_FOUND) return undefined;
        throw error;
      }
    }, OPENING_PATIENCE_MS);
  }

  /**
   * Gives the object's ETag. The parts of an upload that is never ended are stored and charged for, so its id
   * is kept in `notePath`, for the run after a kill to drop them.
   */
  async upload(file: Readable, notePath: string): Promise<string | undefined> {
    if (existsSync(notePath)) await this.#abort(readFileSync(notePath, 'utf8'));
    const partBytes = Math.max(PART_BYTES_MIN, Math.ceil(file.size / PARTS_MAX));
    if (file.size <= partBytes) {
      const command = new PutObjectCommand({ ...this.#object, ...bodyOf(file.read(0, file.size)) });
      return (await this.#ask((client, options) => client.send(command, options))).ETag;
    }
    const id = await this.#begin(TRANSFER_PATIENCE_MS);
    try {
      writeFileSync(notePath, id);
      const parts = await this.#uploadParts(id, file, partBytes);
      const command = new CompleteMultipartUploadCommand({
        ...this.#object,
        UploadId: id,
        MultipartUpload: { Parts: parts },
      });
      return (await this.#ask((client, options) => client.send(command, options))).ETag;
    } catch (error) {
      if (await this.#abort(id)) rmSync(notePath, { force: true });
      throw error;
    }
  }

  async #uploadParts(id: string, file: Readable, partBytes: number): Promise<CompletedPart[]> {
    const parts = Array.from({ length: Math.ceil(file.size / partBytes) }, (_, index): CompletedPart => ({
      PartNumber: index + 1,
    }));
    const waiting = parts.toReversed();
    const uploadSome = async (): Promise<void> => {
      for (let part = waiting.pop(); part; part = waiting.pop()) {
        const body = bodyOf(file.read((part.PartNumber! - 1) * partBytes, partBytes));
        const command = new UploadPartCommand({
          ...this.#object,
          UploadId: id,
          PartNumber: part.PartNumber,
          ...body,
        });
        part.ETag = (await this.#ask((client, options) => client.send(command, options))).ETag;
      }
    };
    // After a failure no further part may be read, since the file is about to be closed.
    await Promise.all(Array.from({ length: PARTS_AT_ONCE }, uploadSome)).finally(() => waiting.splice(0));
    return parts;
  }

  async #begin(patienceMs: number): Promise<string> {
    const command = new CreateMultipartUploadCommand(this.#object);
    return (await this.#ask((client, options) => client.send(command, options), patienceMs)).UploadId ?? '';
  }

  /** Gives whether it worked. The right to upload does not include this one. */
  #abort(id: string): Promise<boolean> {
    const command = new AbortMultipartUploadCommand({ ...this.#object, UploadId: id });
    const options = { abortSignal: AbortSignal.timeout(ABORT_MS_MAX) };
    return askS3(this.#object.Bucket, (client) => client.send(command, options)).then(
      () => true,
      () => false,
    );
  }

  #ask<Result>(
    ask: (client: S3Client, options: { abortSignal: AbortSignal }) => Promise<Result>,
    patienceMs: number = TRANSFER_PATIENCE_MS,
  ): Promise<Result> {
    const abortSignal = this.#signal;
    return withRetries(patienceMs, abortSignal, () =>
      askS3(this.#object.Bucket, (client) => ask(client, { abortSignal })),
    );
  }
}

function bodyOf(bytes: Buffer): { Body: Buffer; ContentMD5: string } {
  return { Body: bytes, ContentMD5: createHash('md5').update(bytes).digest('base64') };
}
