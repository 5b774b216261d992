export const IMAGE_BYTES_MAX = 50_000_000;
export const TOO_LARGE = 'it is over 50 MB';

/** A record for the OCR worker, which answers with the same less `data`, and with `text` or `error`. */
export interface Image {
  /** As the list has it. */
  readonly source: string;
  /** Unset for a URL. */
  readonly path?: string;
  /** The file's bytes, in base64. */
  readonly data?: string;
  readonly text?: string;
  readonly error?: string;
}

export function withoutLogin(source: string): string {
  return source.replace(/^(\w+:\/\/)[^/?#]*@/, '$1');
}
