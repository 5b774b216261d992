import { IS_LINUX, libc } from './libc.js';

const TIOCGWINSZ = IS_LINUX ? 0x5413 : 0x40087468;

// Asked of libc, because touching `process.stdout` makes a shared pipe non-blocking for everyone.
export function isTerminal(fd: number): boolean {
  return libc.isatty(fd) === 1;
}

export function columnsOf(fd: number): number {
  const size = new Uint16Array(4);
  return (libc.ioctl(fd, TIOCGWINSZ, 'void *', size) === 0 && size[1]) || 80;
}
