export const IMAGE_BYTES_MAX = 50_000_000;
export const TOO_LARGE = 'it is over 50 MB';

/**
 * A record for the OCR worker. A journal counts in these records' bytes, so a new field would misalign a
 * resume.
 */
export interface ImageRequest {
  /** The URL or path, as the list has it. */
  readonly source: string;
  /** Unset for a URL. */
  readonly path?: string;
  /** The file's bytes in base64, for an agent that has not got the file. */
  readonly data?: string;
  /** Set where the image is already known to be unreadable. */
  readonly error?: string;
}

/** The worker's answer to an `ImageRequest`. It has either `text` or `error`. */
export interface ImageResult {
  /** The URL without its user name and password, or the path. */
  readonly source: string;
  readonly path?: string;
  readonly text?: string;
  readonly error?: string;
  /** The SHA-256 of the bytes that gave `text`, in hex. */
  readonly sha256?: string;
  /** Why a browser cannot show the image on the page, where it cannot. */
  readonly whyNotShown?: string;
}

export function withoutLogin(source: string): string {
  // A password with a bare `/`, `?` or `#` in it makes the URL invalid, and is still a password.
  const login = URL.canParse(source) ? /^(\w+:\/\/)[^/?#]*@/ : /^(\w+:\/\/).*@/;
  return source.replace(login, '$1');
}
