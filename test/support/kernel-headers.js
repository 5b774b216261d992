import { readFileSync } from 'node:fs';

/** Where Debian's linux-libc-dev-arm64-cross and linux-libc-dev-amd64-cross put them. */
const INCLUDE = { arm64: '/usr/aarch64-linux-gnu/include', x64: '/usr/x86_64-linux-gnu/include' };
const CALLS = { arm64: 'asm-generic/unistd.h', x64: 'asm/unistd_64.h' };

/** The plain numbers that these headers define. A later header's definition wins. */
export function definesIn(architecture, ...headers) {
  const text = headers.map((header) => readFileSync(`${INCLUDE[architecture]}/${header}`, 'utf8')).join('\n');
  const defines = [...text.matchAll(/^#\s*define\s+(\w+)\s+(0x[\da-f]+|\d+)U?\s*(\/\*.*)?$/gim)];
  const valueOf = (digits) => (/^0\d/.test(digits) ? Number.parseInt(digits, 8) : Number(digits));
  return Object.fromEntries(defines.map(([, name, digits]) => [name, valueOf(digits)]));
}

/** Each system call's number, by its name. */
export function callsIn(architecture) {
  const entries = Object.entries(definesIn(architecture, CALLS[architecture]));
  const calls = entries.filter(([name]) => /^__NR(3264)?_/.test(name));
  const nameOf = (define) => define.replace('__NR3264_fstatat', 'newfstatat').replace(/^__NR(3264)?_/, '');
  return Object.fromEntries(calls.map(([define, number]) => [nameOf(define), number]));
}
