/**
 * Something did not come through Redis as it was sent.
 * The message says what came, to follow "sent" or "was sent".
 */
export class TransferError extends Error {}

export function missingChunkError(): TransferError {
  return new TransferError('bytes that went missing in Redis');
}
