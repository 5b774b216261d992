const SPACES = [0x20, 0x09, 0x0a, 0x0d];

function isText(byte: number): boolean {
  return !SPACES.includes(byte);
}

/** The white space, as JSON defines it, that some bytes start with. */
export function leadingSpace(bytes: Buffer): Buffer {
  const textStart = bytes.findIndex(isText);
  return textStart < 0 ? bytes : bytes.subarray(0, textStart);
}

export function trailingSpace(bytes: Buffer): Buffer {
  return bytes.subarray(bytes.findLastIndex(isText) + 1);
}

export function trimmed(bytes: Buffer): Buffer {
  const text = bytes.subarray(leadingSpace(bytes).length);
  return text.subarray(0, text.length - trailingSpace(text).length);
}
