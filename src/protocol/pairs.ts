/** Sorts whole lines, bytewise if LC_ALL is C. */
export const SORT_LINES = ['sort', '-S', '128M'] as const;

/** Sorts `key<TAB>value` lines by key. A key's values keep their order. */
export const SORT_BY_KEY = [...SORT_LINES, '-s', '-t', '\t', '-k', '1,1'] as const;

/**
 * A module's key may hold a tab or a newline.
 * They are escaped with the byte just below them, which keeps keys in order.
 */
export function escapeKey(key: string): string {
  return /[\b\t\n]/.test(key)
    ? key.replace(/[\b\t\n]/g, (character) => `\b${character.charCodeAt(0) - 8}`)
    : key;
}

export function unescapeKey(key: string): string {
  return key.includes('\b')
    ? key.replace(/[\b](\d)/g, (_, digit: string) => String.fromCharCode(8 + Number(digit)))
    : key;
}
