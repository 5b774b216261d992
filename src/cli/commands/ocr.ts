import { existsSync } from 'node:fs';
import { usageError } from '../../model/errors.js';
import { formatCount, parseDuration, plural } from '../../model/units.js';
import { readList } from '../../ocr/list.js';
import { runOcr } from '../../ocr/ocr.js';
import { isSameFile } from '../../output/paths.js';
import { flag, parseFlags, wholeNumber, type Syntax } from '../flags.js';
import { inSession } from '../session.js';

const SYNTAX: Syntax = {
  name: 'ocr',
  usage: '[OPTIONS] LIST [-o PAGE]',
  about: `Read the text in each image of LIST, which has a URL or a path on each line, and make a page that shows
each image with its text. An image that cannot be read is shown with the reason. Needs tesseract.`,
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

export async function main(argv: readonly string[]): Promise<number> {
  const {
    flags: { timeout, ...flags },
    operands,
  } = parseFlags<{ language?: string; timeout?: number }>(argv, SYNTAX);
  const { output, language, retries, cluster } = flags;
  const [list] = operands;
  if (list === undefined || operands.length > 1)
    throw usageError('ocr takes one list of images: gangsaw ocr LIST -o PAGE');
  const sources = readList(list);
  const clash =
    output !== undefined && existsSync(output) && [list, ...sources].find((path) => isSameFile(output, path));
  if (clash) throw usageError(`${clash} is an input, and cannot also be the page`);
  return inSession(
    flags,
    { output: output ?? 1, inputs: [list] },
    async ({ manager: { engine }, screen }) => {
      const unread = await runOcr(engine, {
        list,
        sources,
        output,
        language,
        timeoutMs: timeout,
        retries,
        onCluster: cluster !== undefined,
      });
      if (unread > 0)
        screen.notice({
          level: 'warning',
          text: `${formatCount(unread)} of ${plural(sources.length, 'image')} could not be read; the page says why`,
        });
    },
  );
}
