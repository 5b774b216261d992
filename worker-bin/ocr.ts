// The persistent worker of `gangsaw ocr`. Its arguments are tesseract's language, and a time-out in
// milliseconds.
import { createHash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { STATUS, codeOf, reasonOf } from '../src/model/errors.js';
import { formatDuration } from '../src/model/units.js';
import {
  IMAGE_BYTES_MAX,
  TOO_LARGE,
  withoutLogin,
  type ImageRequest,
  type ImageResult,
} from '../src/protocol/images.js';
import { fenceStdio } from './host/load.js';
import { serve } from './host/serve.js';
import { send } from './host/stdio.js';

type Execa = typeof import('execa').execa;

const [language = 'eng', timeout] = process.argv.slice(2);
const timeoutMs = Math.ceil(Number(timeout));

const SIGNATURE_BYTES = 32;
/** Only these reach tesseract, which takes any other input for a list of files to open. */
const FORMATS = [
  { name: 'PNG', signature: /^\x89PNG\r\n/, browsersShow: true },
  { name: 'JPEG', signature: /^\xff\xd8\xff/, browsersShow: true },
  { name: 'GIF', signature: /^GIF8[79]a/, browsersShow: true },
  { name: 'WebP', signature: /^RIFF.{4}WEBP/s, browsersShow: true },
  { name: 'BMP', signature: /^BM.{4}\0{4}.{4}[\x0c(8l|]\0\0\0/s, browsersShow: true },
  { name: 'TIFF', signature: /^(II\*\0|MM\0\*)/, browsersShow: false },
  { name: 'JPEG 2000', signature: /^(\0\0\0\x0cjP {2}|\xffO\xffQ)/, browsersShow: false },
  { name: 'PNM', signature: /^P[1-6]\s+[#\d]/, browsersShow: false },
];

/** The image itself is at fault, so a retry would not help. */
class UnreadableImageError extends Error {}

/** fetch refuses a URL that holds a password, so the login goes in a header. */
function loginHeaders(url: string): Record<string, string> {
  const { username, password } = new URL(url);
  if (username === '' && password === '') return {};
  const login = Buffer.from(decodeURIComponent(`${username}:${password}`));
  return { authorization: `Basic ${login.toString('base64')}` };
}

async function bodyOf(response: Response): Promise<Buffer> {
  const isTooLarge = Number(response.headers.get('content-length')) > IMAGE_BYTES_MAX;
  if (!response.ok || isTooLarge) {
    await response.body?.cancel();
    throw new UnreadableImageError(
      response.ok ? TOO_LARGE : `HTTP ${response.status} ${response.statusText}`.trim(),
    );
  }
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of (response.body ?? []) as AsyncIterable<Uint8Array>) {
    size += chunk.length;
    if (size > IMAGE_BYTES_MAX) throw new UnreadableImageError(TOO_LARGE);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

async function download(url: string): Promise<Buffer> {
  const signal = AbortSignal.timeout(timeoutMs);
  try {
    const headers = loginHeaders(url);
    return await bodyOf(await fetch(withoutLogin(url), { signal, headers }));
  } catch (error) {
    if (error instanceof UnreadableImageError) throw error;
    if (signal.aborted)
      throw new UnreadableImageError(`the download timed out after ${formatDuration(timeoutMs)}`);
    const cause = (error as Error).cause ?? error;
    throw new UnreadableImageError(`cannot fetch it: ${reasonOf(cause) || codeOf(cause)}`);
  }
}

async function bytesOf({ source, path, data }: ImageRequest): Promise<Buffer> {
  if (data !== undefined) return Buffer.from(data, 'base64');
  if (path === undefined) return download(source);
  try {
    return await readFile(path);
  } catch (error) {
    throw new UnreadableImageError(reasonOf(error));
  }
}

async function recognise(execa: Execa, image: Buffer): Promise<string> {
  const args = ['stdin', 'stdout', '-l', language];
  const { stdout, stderr, failed, timedOut, signal } = await execa('tesseract', args, {
    input: image,
    reject: false,
    timeout: timeoutMs,
    killSignal: 'SIGKILL',
  });
  if (timedOut) throw new UnreadableImageError(`tesseract timed out after ${formatDuration(timeoutMs)}`);
  // A kill from outside says nothing about the image, so the work fails and is retried.
  if (signal === 'SIGKILL' || signal === 'SIGTERM') throw new Error(`tesseract was killed by ${signal}`);
  if (failed)
    throw new UnreadableImageError(`tesseract could not read it: ${signal ?? stderr.split('\n')[0]}`);
  return stdout.trim();
}

async function resultOf(execa: Execa, request: ImageRequest): Promise<ImageResult> {
  const source = withoutLogin(request.source);
  const { path } = request;
  if (request.error !== undefined) return { source, path, error: request.error };
  try {
    const image = await bytesOf(request);
    const start = image.toString('latin1', 0, SIGNATURE_BYTES);
    const format = FORMATS.find(({ signature }) => signature.test(start));
    if (!format) throw new UnreadableImageError('it is not an image');
    const sha256 = createHash('sha256').update(image).digest('hex');
    const result = { source, path, sha256, text: await recognise(execa, image) };
    if (!format.browsersShow) return { ...result, whyNotShown: `Most browsers do not show ${format.name}.` };
    if (source !== request.source) return { ...result, whyNotShown: 'It needs a login.' };
    return result;
  } catch (error) {
    if (error instanceof UnreadableImageError) return { source, path, error: error.message };
    throw error;
  }
}

/** Why tesseract can read no image at all here, if it cannot. */
async function installationProblem(execa: Execa): Promise<string | undefined> {
  const { stdout, failed } = await execa('tesseract', ['--list-langs'], { reject: false, stdin: 'ignore' });
  if (failed) return 'tesseract is not installed; on Debian it is the package tesseract-ocr';
  const installed = stdout.split('\n');
  const missing = language.split('+').find((name) => !installed.includes(name));
  return missing === undefined ? undefined : `tesseract has no language ${missing}`;
}

function requestsIn(chunks: Iterable<Buffer>): ImageRequest[] {
  // Each chunk is overwritten by the next, so it is copied.
  const text = Buffer.concat(Array.from(chunks, (chunk) => Buffer.from(chunk))).toString();
  const lines = text.split('\n').filter(Boolean);
  return lines.map((line) => JSON.parse(line) as ImageRequest);
}

async function main(): Promise<void> {
  const { execa } = await import('execa');
  const problem = await installationProblem(execa);
  if (problem !== undefined) {
    send(`gangsaw: ${problem}\n`, 2);
    process.exit(STATUS.notFound);
  }
  await serve(async ({ chunks, write }) => {
    for (const request of requestsIn(chunks)) write(`${JSON.stringify(await resultOf(execa, request))}\n`);
  });
}

// Importing execa would otherwise make the protocol's pipes non-blocking.
fenceStdio();
void main();
