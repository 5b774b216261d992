import { normalize } from 'node:path';
import { parse } from 'unbash';
import { shellQuote } from '../../model/text.js';
import { descendantsOf, expands } from '../shell/syntax.js';
import { applyEdits, replacing } from '../shell/text-edits.js';

/**
 * The command as it would follow gangsaw's options, with `{out:FILE}` in each word that names one of these
 * files. Unset unless every file is named, or starts with a name as its index or its temporary copy does.
 * The paths are absolute, and may be another host's.
 */
export function commandWithPlaceholders(
  { command, script }: { readonly command?: readonly string[]; readonly script?: string },
  paths: readonly string[],
): string | undefined {
  if (command) {
    const words = command.map(
      (word, index) => (index > 0 && withPlaceholder(word, paths)) || shellQuote(word),
    );
    return namesAll(command.slice(1), paths) ? `-- ${words.join(' ')}` : undefined;
  }
  if (script === undefined) return undefined;
  const words = descendantsOf(parse(script)).flatMap((node) =>
    node.type === 'Word' && !expands(node) ? [node] : [],
  );
  const edits = words.flatMap((node) => {
    const word = withPlaceholder(node.value, paths);
    return word === undefined ? [] : [replacing(node, word)];
  });
  const values = words.map(({ value }) => value);
  return namesAll(values, paths) ? `-c ${shellQuote(applyEdits(script, edits))}` : undefined;
}

function namesAll(words: readonly string[], paths: readonly string[]): boolean {
  const named = paths.filter((path) => words.some((word) => withPlaceholder(word, [path]) !== undefined));
  return named.length > 0 && paths.every((path) => named.some((name) => path.startsWith(name)));
}

/** As shell text. */
function withPlaceholder(word: string, paths: readonly string[]): string | undefined {
  const [, prefix = '', file = ''] = /^([\w.+-]+=)?([^{}]*)$/.exec(word) ?? [];
  const ending = file.startsWith('/') ? normalize(file) : `/${normalize(file).replace(/^(\.\.\/)+/, '')}`;
  if (file === '' || !paths.some((path) => path.endsWith(ending))) return undefined;
  // Unquoted, a comma would make the shell expand the braces.
  return `${prefix}{out:${file.includes(',') && !file.includes("'") ? `'${file}'` : shellQuote(file)}}`;
}
