/** Whether an input's path is an `http://` or `https://` URL. */
export function isUrl(path: string): boolean {
  return /^https?:\/\//i.test(path);
}

/**
 * An input's path as it may be shown or stored. A URL loses its user, password, query and fragment, any of
 * which may grant access. It need not be valid.
 */
export function publicPath(path: string): string {
  if (!isUrl(path)) return path;
  const schemeEnd = path.indexOf('//') + 2;
  const rest = path.slice(schemeEnd);
  // A password with an unescaped `/`, `?` or `#` makes the URL invalid, and runs up to the last `@`.
  const credentials = URL.canParse(path) ? /^[^/?#]*@/ : /^.*@/s;
  return path.slice(0, schemeEnd) + rest.replace(credentials, '').replace(/[?#].*/s, '');
}

/** For text that may hold URLs, such as a command line. */
export function withPublicUrls(text: string): string {
  return text.replace(/https?:\/\/[^\s"]+/gi, publicPath);
}
