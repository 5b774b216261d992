import { readFileSync } from 'node:fs';
import { builtFile } from '../workers/built-file.js';

export function packageVersion(): string {
  const { version } = JSON.parse(readFileSync(builtFile('../package.json'), 'utf8')) as { version: string };
  return version;
}
