import { readFile } from 'node:fs/promises';
import { STATUS, codeOf, reasonOf } from '../src/model/errors.js';
import { LINES } from '../src/model/format.js';
import { formatDuration } from '../src/model/units.js';
import { IMAGE_BYTES_MAX, TOO_LARGE, withoutLogin, type Image } from '../src/protocol/images.js';
import { fenceStdio } from './host/load.js';
import { recordsOf } from './host/records.js';
import { serve } from './host/serve.js';
import { send } from './host/stdio.js';

type Execa = typeof import('execa').execa;

const [language = 'eng', timeout] = process.argv.slice(2);
const timeoutMs = Math.ceil(Number(timeout));
/** PNG, JPEG, GIF, TIFF, WebP, JPEG 2000, BMP, PNM. tesseract takes anything else for a list of files to open. */
const IMAGE_START =
  /^(\x89PNG\r\n|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|RIFF.{4}WEBP|\0\0\0\x0cjP {2}|BM.{4}\0{4}.{4}[\x0c(8l|]\0\0\0|P[1-6]\s+[#\d])/s;

/** The image itself is at fault, so trying again would not help. */
class Unreadable extends Error {}

async function download(url: string): Promise<Buffer> {
  const signal = AbortSignal.timeout(timeoutMs);
  try {
    // fetch refuses a URL that holds a password.
    const { username, password } = new URL(url);
    const login =
      username || password
        ? Buffer.from(decodeURIComponent(`${username}:${password}`)).toString('base64')
        : undefined;
    const response = await fetch(withoutLogin(url), {
      signal,
      headers: login === undefined ? {} : { authorization: `Basic ${login}` },
    });
    const chunks: Uint8Array[] = [];
    let size = 0;
    const refusal = response.ok
      ? Number(response.headers.get('content-length')) > IMAGE_BYTES_MAX && TOO_LARGE
      : `HTTP ${response.status} ${response.statusText}`;
    if (refusal) await response.body?.cancel();
    if (refusal) throw new Unreadable(refusal.trim());
    for await (const chunk of (response.body ?? []) as AsyncIterable<Uint8Array>) {
      if ((size += chunk.length) > IMAGE_BYTES_MAX) throw new Unreadable(TOO_LARGE);
      chunks.push(chunk);
    }
    return Buffer.concat(chunks);
  } catch (error) {
    if (error instanceof Unreadable) throw error;
    const cause = (error as Error).cause ?? error;
    throw new Unreadable(
      signal.aborted
        ? `the download timed out after ${formatDuration(timeoutMs)}`
        : `cannot fetch it: ${reasonOf(cause) || codeOf(cause)}`,
    );
  }
}

async function bytesOf({ source, path, data }: Image): Promise<Buffer> {
  if (data !== undefined) return Buffer.from(data, 'base64');
  return path === undefined
    ? download(source)
    : readFile(path).catch((error: unknown) => Promise.reject(new Unreadable(reasonOf(error))));
}

async function textOf(execa: Execa, image: Image): Promise<string> {
  const input = await bytesOf(image);
  if (!IMAGE_START.test(input.toString('latin1', 0, 32))) throw new Unreadable('it is not an image');
  const { stdout, stderr, failed, timedOut, signal } = await execa(
    'tesseract',
    ['stdin', 'stdout', '-l', language],
    {
      input,
      reject: false,
      timeout: timeoutMs,
      killSignal: 'SIGKILL',
    },
  );
  if (timedOut) throw new Unreadable(`tesseract timed out after ${formatDuration(timeoutMs)}`);
  // Someone or something killed it, which says nothing about the image.
  if (signal === 'SIGKILL' || signal === 'SIGTERM') throw new Error(`tesseract was killed by ${signal}`);
  if (failed) throw new Unreadable(`tesseract could not read it: ${signal ?? stderr.split('\n')[0]}`);
  return stdout.trim();
}

async function main(): Promise<void> {
  const { execa } = await import('execa');
  const { stdout, failed } = await execa('tesseract', ['--list-langs'], { reject: false, stdin: 'ignore' });
  const missing = language.split('+').find((name) => failed || !stdout.split('\n').includes(name));
  if (missing !== undefined) {
    send(
      `gangsaw: ${failed ? 'tesseract is not installed; on Debian it is the package tesseract-ocr' : `tesseract has no language ${missing}`}\n`,
      2,
    );
    process.exit(STATUS.notFound);
  }
  await serve(async ({ chunks, write }) => {
    for (const record of [...recordsOf(chunks, LINES, false)].flat()) {
      const image = JSON.parse(record) as Image;
      const result =
        image.error !== undefined
          ? {}
          : await textOf(execa, image).then(
              (text) => ({ text }),
              (error: unknown) => {
                if (!(error instanceof Unreadable)) throw error;
                return { error: error.message };
              },
            );
      write(
        `${JSON.stringify({ ...image, source: withoutLogin(image.source), data: undefined, ...result })}\n`,
      );
    }
  });
}

// Importing execa would otherwise make the protocol's pipes non-blocking.
fenceStdio();
void main();
