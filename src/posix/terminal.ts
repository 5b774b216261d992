import { IS_LINUX, libc } from './libc.js';

const TIOCGWINSZ = IS_LINUX ? 0x5413 : 0x40087468;
const COLUMNS_DEFAULT = 80;

// This asks libc, because touching `process.stdout` makes a shared pipe non-blocking for everyone.
export function isTerminal(fd: number): boolean {
  return libc.isatty(fd) === 1;
}

export function columnsOf(fd: number): number {
  // struct winsize: rows, columns, and the two in pixels. A failed call leaves them 0.
  const size = new Uint16Array(4);
  libc.ioctl(fd, TIOCGWINSZ, 'void *', size);
  return size[1] || COLUMNS_DEFAULT;
}
