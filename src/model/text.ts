import { withPublicUrls } from './url.js';

/** A byte that is no text stands in a string as a lone surrogate: this plus the byte. */
const RAW_BYTE_BASE = 0xdc00;
const RAW_BYTE = /([\udc80-\udcff])/u;
const NAMED_ESCAPES: Record<string, string> = {
  '\n': '\\n',
  '\r': '\\r',
  '\t': '\\t',
  '"': '\\"',
  '\\': '\\\\',
};
/** Of two lines that differ, this much is shown, and of longer ones this much before the difference. */
const DIFFERING_LINE = { lengthMax: 120, lead: 40 };

/** Makes control characters visible, so that a file name can neither break a line nor drive the terminal. */
export function printable(text: string): string {
  return text.replace(/[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, (character) => {
    const code = character.charCodeAt(0);
    return code > 0xff ? `\\u${code.toString(16)}` : `\\x${code.toString(16).padStart(2, '0')}`;
  });
}

/** Bytes as text for `excerpt`. Unless all of them are UTF-8, it shows those past ASCII by their numbers. */
export function textOfBytes(bytes: Buffer): string {
  const text = bytes.toString();
  if (Buffer.from(text).equals(bytes)) return text;
  const asRawByte = (character: string): string =>
    String.fromCharCode(RAW_BYTE_BASE + character.charCodeAt(0));
  return bytes.toString('latin1').replace(/[\x80-\xff]/g, asRawByte);
}

/** The reverse of `textOfBytes`, also for a text that was put together from such texts and others. */
export function bytesOfText(text: string): Buffer {
  const asBytes = (piece: string, index: number): Buffer =>
    index % 2 === 0 ? Buffer.from(piece) : Buffer.of(piece.charCodeAt(0) - RAW_BYTE_BASE);
  return Buffer.concat(text.split(RAW_BYTE).map(asBytes));
}

export function hasRawBytes(text: string): boolean {
  return RAW_BYTE.test(text);
}

/** The start of some text, quoted for a message, with whatever cannot be seen in it escaped. */
export function excerpt(content: string | Buffer, lengthMax: number = 60): string {
  const text = typeof content === 'string' ? content : textOfBytes(content);
  let shown = '';
  for (const character of text) {
    if (shown.length >= lengthMax) return `"${shown}..."`;
    shown += escaped(character);
  }
  return `"${shown}"`;
}

/** Excerpts of two lines, which are whole where they are short, and otherwise hold the first difference. */
export function differingExcerpts(one: string, other: string): [string, string] {
  const { lengthMax, lead } = DIFFERING_LINE;
  const isShort = (line: string): boolean => line.length <= lengthMax && widthOf(line) <= lengthMax;
  let same = 0;
  while (same < one.length && one[same] === other[same]) same++;
  let start = 0;
  if (!isShort(one) || !isShort(other)) {
    start = Math.max(0, same - lead);
    // Escapes widen the lead, and it must not start inside a surrogate pair.
    while (widthOf(one.slice(start, same)) > lead || (one.codePointAt(start - 1) ?? 0) > 0xffff) start++;
  }
  const shown = (line: string): string => excerpt(start > 0 ? `...${line.slice(start)}` : line, lengthMax);
  return [shown(one), shown(other)];
}

function widthOf(text: string): number {
  return Array.from(text, escaped).join('').length;
}

function escaped(character: string): string {
  const named = NAMED_ESCAPES[character];
  if (named !== undefined) return named;
  if (character === ' ' || !/[\p{C}\p{Z}\ufffd]/u.test(character)) return character;
  const code = character.codePointAt(0) ?? 0;
  const isRawByte = code >= RAW_BYTE_BASE + 0x80 && code <= RAW_BYTE_BASE + 0xff;
  if (code < 0x80 || isRawByte) return `\\x${(code & 0xff).toString(16).padStart(2, '0')}`;
  return `\\u{${code.toString(16)}}`;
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
