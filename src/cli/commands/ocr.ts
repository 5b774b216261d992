import { existsSync } from 'node:fs';
import { usageError } from '../../model/errors.js';
import { formatCount, parseDuration, plural } from '../../model/units.js';
import { localPathOf, readList, type ImageList } from '../../ocr/list.js';
import { runOcr } from '../../ocr/ocr.js';
import { ImageRequests } from '../../ocr/requests.js';
import { isSameFile } from '../../output/paths.js';
import { flag, parseFlags, wholeNumber, type Syntax } from '../flags.js';
import { inSession, type SessionOptions } from '../session.js';

export const SYNTAX: Syntax = {
  name: 'ocr',
  usage: '[OPTIONS] LIST [-o PAGE]',
  about: `Read the text in each image of LIST, which has a URL or a path on each line, and make a page that
shows each image with its text. An image that cannot be read is shown with the reason. Needs tesseract.`,
  own: [
    flag('--language <code>', "tesseract's language, such as deu or eng+fra (default: eng)"),
    flag(
      '--timeout <duration>',
      'for fetching an image, and again for reading it (default: 30s)',
      parseDuration,
    ),
    flag('--retries <n>', 'further attempts where a worker or an agent dies (default: 2)', wholeNumber),
  ],
  groups: ['workers', 'output', 'reporting', 'cluster'],
  examples: `Examples:
  gangsaw ocr scans.txt -o scans.html
  ls *.png | gangsaw ocr - -o scans.html --cluster redis://queue:6379`,
};

/** As grep's status when it finds nothing. */
const NO_IMAGE_READ = 1;

export async function main(argv: readonly string[]): Promise<number> {
  const parsed = parseFlags<{ language?: string; timeout?: number }>(argv, SYNTAX);
  // This --timeout is for an image, and must not reach the manager as an attempt's.
  const { timeout: timeoutMs, ...flags } = parsed.flags;
  const { output, language, retries, cluster } = flags;
  const [listPath, ...extra] = parsed.operands;
  if (listPath === undefined || extra.length > 0)
    throw usageError('ocr takes one list of images: gangsaw ocr LIST -o PAGE');
  const list = readList(listPath);
  if (output !== undefined) refuseToReplaceAnInput(output, list);
  const requests = new ImageRequests(list, cluster !== undefined);
  const sessionOptions: SessionOptions = {
    output: output ?? 1,
    inputs: [listPath],
    restateEvent: (event) => requests.inListTerms(event),
  };
  return inSession(flags, sessionOptions, async ({ manager, screen }) => {
    const unread = await runOcr(manager.host, requests, manager.host.sharedOutput!, {
      output,
      language,
      timeoutMs,
      retries,
    });
    if (unread === 0) return undefined;
    const total = list.entries.length;
    screen.notice({
      level: unread === total ? 'error' : 'warning',
      text: `${formatCount(unread)} of ${plural(total, 'image')} could not be read; the page says why`,
    });
    return unread === total && manager.exitStatus === 0 ? NO_IMAGE_READ : undefined;
  });
}

function refuseToReplaceAnInput(page: string, list: ImageList): void {
  if (!existsSync(page)) return;
  const images = list.entries.flatMap((entry) => localPathOf(entry, list) ?? []);
  const clash = [list.path, ...images].find((path) => isSameFile(page, path));
  if (clash !== undefined) throw usageError(`${clash} is an input, and cannot also be the page`);
}
