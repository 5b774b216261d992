import { writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { Script } from 'node:vm';
import { moduleIdentity } from '../manager/command/command-spec.js';
import { usageError } from '../model/errors.js';

/** Writes a module that exports each part, which is a function or a module's path. Returns its path. */
export async function writeModule(directory: string, parts: Record<string, unknown>): Promise<string> {
  const lines = await Promise.all(
    Object.entries(parts).map(async ([name, part]) => {
      if (part === undefined) return '';
      if (typeof part === 'function') return `export const ${name} = ${expressionOf(name, String(part))};\n`;
      if (typeof part !== 'string') throw usageError(`${name} must be a function, or the path of a module`);
      const url = JSON.stringify(pathToFileURL(resolve(part)).href);
      // With the imported module's identity in a comment, an edit to it changes this module's identity too.
      return (
        `// ${await moduleIdentity(part)}\n` +
        `import * as ${name}Module from ${url};\n` +
        `export const ${name} = ${name}Module.${name} ?? ${name}Module.default;\n`
      );
    }),
  );
  const path = join(directory, 'functions.mjs');
  writeFileSync(path, lines.join(''));
  return path;
}

/** A method's source, as in `*map(record) {}`, is an expression only inside an object. */
function expressionOf(name: string, source: string): string {
  const expression = [`(${source})`, `Object.values({ ${source} })[0]`].find(isExpression);
  if (expression === undefined)
    throw usageError(
      `${name} cannot be sent to a worker, because it is a bound or built-in function, ` +
        'or uses import.meta; wrap it, or put it in a module',
    );
  return expression;
}

function isExpression(text: string): boolean {
  try {
    return Boolean(new Script(text));
  } catch {
    return false;
  }
}
