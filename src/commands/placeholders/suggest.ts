import { normalize } from 'node:path';
import { parse } from 'unbash';
import { shellQuote } from '../../model/text.js';
import { descendantsOf, expands } from '../syntax.js';
import { applyEdits, replacing } from '../text-edits.js';

/**
 * The command as it would follow gangsaw's options, with `{out:FILE}` in each word that names one of these
 * files. Unset where no word does. The paths are absolute, and may be another host's.
 */
export function commandWithPlaceholders(
  { command, script }: { readonly command?: readonly string[]; readonly script?: string },
  paths: readonly string[],
): string | undefined {
  if (command) {
    const words = command.map(
      (word, index) => (index > 0 && withPlaceholder(word, paths)) || shellQuote(word),
    );
    const isChanged = words.some((word, index) => word !== shellQuote(command[index] ?? ''));
    return isChanged ? `-- ${words.join(' ')}` : undefined;
  }
  if (script === undefined) return undefined;
  const edits = descendantsOf(parse(script)).flatMap((node) => {
    const word = node.type === 'Word' && !expands(node) ? withPlaceholder(node.value, paths) : undefined;
    return word === undefined ? [] : [replacing(node, word)];
  });
  return edits.length > 0 ? `-c ${shellQuote(applyEdits(script, edits))}` : undefined;
}

/** As shell text. */
function withPlaceholder(word: string, paths: readonly string[]): string | undefined {
  const [, prefix = '', file = ''] = /^([\w.+-]+=)?([^{}]*)$/.exec(word) ?? [];
  const ending = file.startsWith('/') ? normalize(file) : `/${normalize(file).replace(/^(\.\.\/)+/, '')}`;
  if (file === '' || !paths.some((path) => path.endsWith(ending))) return undefined;
  // Unquoted, a comma would make the shell expand the braces.
  return `${prefix}{out:${file.includes(',') && !file.includes("'") ? `'${file}'` : shellQuote(file)}}`;
}
