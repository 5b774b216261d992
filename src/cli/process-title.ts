import { publicPath } from '../model/url.js';

/** Takes the secrets of input URLs out of this process's command line, which `ps` shows to every user. */
export function hideUrlSecrets(inputs: readonly string[]): void {
  const secretInputs = new Set(inputs.filter((input) => publicPath(input) !== input));
  if (secretInputs.size === 0) return;
  const words = process.argv.slice(2).map((word) => (secretInputs.has(word) ? publicPath(word) : word));
  process.title = ['gangsaw', ...words].join(' ');
}
