// AWS's own SDK finds the credentials, the region and the endpoint, and signs. The waits and retries are
// ours.
import { S3Client, S3ServiceException } from '@aws-sdk/client-s3';
import { GangsawError, codeOf } from '../../model/errors.js';
import { SILENCE, SILENCE_MS_MAX, isBusy, networkFailure } from '../http/request.js';
import { PassingFailure } from '../http/retries.js';

const DEFAULT_REGION = 'us-east-1';
/** Without it the SDK tells every user of Node 20 that its own later releases will need 22. */
const NO_VERSION_WARNING = 'AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED';
const CAUSES: Readonly<Record<string, string>> = {
  NoSuchKey: 'there is no such key',
  NoSuchBucket: 'there is no such bucket',
  AccessDenied: 'access is denied',
  InvalidAccessKeyId: 'the access key is not known',
  SignatureDoesNotMatch: 'the secret key is wrong',
  ExpiredToken: 'the credentials have expired',
  InvalidObjectState: 'it is archived, and must be restored first',
};
const PASSING_CODES = ['RequestTimeout', 'RequestTimeTooSkewed', 'InternalError', 'SlowDown', 'BadDigest'];

/** A client moves to the region of the bucket that redirects it, so each bucket has its own. */
const clients = new Map<string, Promise<S3Client>>();

/** Makes one request. No error that it throws holds a credential, as a server's own message may. */
export async function askS3<Result>(
  bucket: string,
  ask: (client: S3Client) => Promise<Result>,
): Promise<Result> {
  if (/[:@]/.test(bucket))
    throw new GangsawError('an s3:// URL takes no keys; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY');
  if (bucket === '') throw new GangsawError('an s3:// URL needs a bucket, as in s3://BUCKET/KEY');
  try {
    if (!clients.has(bucket)) clients.set(bucket, newClient());
    return await ask(await clients.get(bucket)!);
  } catch (error) {
    throw failureOf(error);
  }
}

export function statusOf(error: unknown): number | undefined {
  return error instanceof S3ServiceException ? error.$metadata.httpStatusCode : undefined;
}

async function newClient(): Promise<S3Client> {
  const { env } = process;
  const hadSetting = NO_VERSION_WARNING in env;
  env[NO_VERSION_WARNING] ??= 'true';
  const { config } = new S3Client();
  if (!hadSetting) delete env[NO_VERSION_WARNING];
  return new S3Client({
    region: env.AWS_REGION || env.AWS_DEFAULT_REGION || (await config.region().catch(() => DEFAULT_REGION)),
    // As in the AWS CLI, another server is not taken to have a host name for each bucket.
    forcePathStyle: (await config.serviceConfiguredEndpoint?.()) !== undefined,
    followRegionRedirects: true,
    maxAttempts: 1,
    // Many other servers know none of the newer checksums. An upload has an MD5, and a range has none anyway.
    requestChecksumCalculation: 'WHEN_REQUIRED',
    responseChecksumValidation: 'WHEN_REQUIRED',
    requestHandler: { connectionTimeout: SILENCE_MS_MAX, socketTimeout: SILENCE_MS_MAX },
  });
}

function failureOf(error: unknown): Error {
  const { name } = error as Error;
  if (error instanceof S3ServiceException) {
    const status = statusOf(error) ?? 0;
    const code = /^\w{1,60}$/.test(name) && !/^(Unknown|\d)/.test(name) ? ` ${name}` : '';
    const answered = `the server answered ${status}${code}`;
    if (isBusy(status) || PASSING_CODES.includes(name)) return new PassingFailure(answered);
    return new GangsawError(name in CAUSES ? `${CAUSES[name]} (${answered})` : answered);
  }
  if (/^(Credentials|Token)ProviderError$/.test(name))
    return new GangsawError(
      'no AWS credentials were found; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE',
    );
  if (name === 'TimeoutError' && codeOf(error) === undefined) return new PassingFailure(SILENCE);
  // A proxy in front of the server may answer with a page that the SDK cannot parse.
  const { statusCode } = (error as { $response?: { statusCode: number } }).$response ?? {};
  if (statusCode === undefined || codeOf(error) !== undefined) return networkFailure(error);
  const unparsed = `the server answered ${statusCode}, and not as S3 does`;
  return isBusy(statusCode) ? new PassingFailure(unparsed) : new GangsawError(unparsed);
}
