/** `scans.wat` as a WebAssembly module, in base64. build.js writes it to dist/scans.js. */
export const SCANS_BASE64: string;
