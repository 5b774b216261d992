/** Whether a path is an `http://`, `https://` or `s3://` URL. */
export function isUrl(path: string): boolean {
  return /^(https?|s3):\/\//i.test(path);
}

export function isS3(path: string): boolean {
  return /^s3:\/\//i.test(path);
}

export interface S3Location {
  readonly bucket: string;
  readonly key: string;
}

/** A key is taken as it stands, as by AWS's own tools: `%`, `?` and `#` are part of it. */
export function s3LocationOf(url: string): S3Location {
  const [, bucket = '', key = ''] = /^s3:\/\/([^/]*)\/?(.*)/is.exec(url) ?? [];
  return { bucket, key };
}

/** Whether an `s3://` URL stands for all the keys that start with it. */
export function isS3Prefix(path: string): boolean {
  return isS3(path) && /(^|\/)$/.test(s3LocationOf(path).key);
}

/**
 * An input's path as it may be shown or stored. A URL loses its user, password, query and fragment, any of
 * which may grant access. It need not be valid.
 */
export function publicPath(path: string): string {
  if (!isUrl(path)) return path;
  // Some other tools take keys in front of the bucket, and a secret key may hold a `/`.
  if (isS3(path)) return path.replace(/(?<=^s3:\/\/)[^/]*:.*?@/is, '');
  const schemeEnd = path.indexOf('//') + 2;
  const rest = path.slice(schemeEnd);
  // A password with an unescaped `/`, `?` or `#` makes the URL invalid, and runs up to the last `@`.
  const credentials = URL.canParse(path) ? /^[^/?#]*@/ : /^.*@/s;
  return path.slice(0, schemeEnd) + rest.replace(credentials, '').replace(/[?#].*/s, '');
}

/** For text that may hold URLs, such as a command line. */
export function withPublicUrls(text: string): string {
  return text.replace(/(https?|s3):\/\/[^\s"]+/gi, publicPath);
}
