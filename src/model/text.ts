import { withPublicUrls } from './url.js';

/** Makes control characters visible, so that a file name can neither break a line nor drive the terminal. */
export function printable(text: string): string {
  return text.replace(/[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, (character) => {
    const code = character.charCodeAt(0);
    return code > 0xff ? `\\u${code.toString(16)}` : `\\x${code.toString(16).padStart(2, '0')}`;
  });
}

/** The start of some text, quoted for a message. */
export function excerpt(text: string, lengthMax: number = 60): string {
  return JSON.stringify(text.length > lengthMax ? `${text.slice(0, lengthMax)}...` : text);
}

/** One word of a shell command that stands for exactly `text`. */
export function shellQuote(text: string): string {
  return /^[\w@%+:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", String.raw`'\''`)}'`;
}

/** For text that may hold a Redis URL, or that of an input. */
export function withoutPasswords(text: string): string {
  return withPublicUrls(text)
    .replace(/(rediss?:\/\/)(\S*)/gi, (url, scheme: string, rest: string) =>
      rest.includes('@') ? `${scheme}***${rest.slice(rest.lastIndexOf('@'))}` : url,
    )
    .replace(/((?:password|GANGSAW_SECRET)=)[^\s&]+/gi, '$1***');
}
