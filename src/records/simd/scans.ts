import { SCANS_BASE64 } from '#scans';
import { KiB } from '../../model/limits.js';

/** The part of Node's global that is used here. TypeScript has it only among the types of a browser. */
declare const WebAssembly: {
  Module: new (bytes: Uint8Array) => object;
  Instance: new (module: object) => { exports: unknown };
};

/** What `scans.wat` exports. */
export interface Scans {
  readonly memory: { readonly buffer: ArrayBuffer };
  readonly depth: { value: number };
  csv(length: number, state: number, separators: number, escape: number): number;
  newlines(length: number): number;
  json(length: number, state: number): number;
}

const BLOCK_BYTES = 64;
const WINDOW_BYTES = 64 * KiB;
/** A shorter span is read as quickly a byte at a time. */
export const LONG_SPAN_BYTES = 2 * KiB;

let instance: Scans | 'unavailable' | undefined;

/**
 * Copies a span into the module's memory, a window at a time, and calls `scan` for each with its length.
 * Gives the index up to which that was done. The bytes after it are for the caller's own loop.
 */
export function scanBlocks(
  bytes: Buffer,
  from: number,
  to: number,
  scan: (scans: Scans, length: number) => void,
): number {
  if (to - from < LONG_SPAN_BYTES) return from;
  instance ??= instantiate();
  if (instance === 'unavailable') return from;
  const window = new Uint8Array(instance.memory.buffer);
  const end = to - ((to - from) % BLOCK_BYTES);
  for (let index = from; index < end; index += WINDOW_BYTES) {
    const length = bytes.copy(window, 0, index, Math.min(end, index + WINDOW_BYTES));
    scan(instance, length);
  }
  return end;
}

function instantiate(): Scans | 'unavailable' {
  try {
    const module = new WebAssembly.Module(Buffer.from(SCANS_BASE64, 'base64'));
    return new WebAssembly.Instance(module).exports as Scans;
  } catch {
    // V8 reserves gigabytes of address space for a module's memory, which `ulimit -v` may forbid.
    return 'unavailable';
  }
}
