export function isStdin(path: string): boolean {
  return path === '-' || path === '/dev/stdin';
}

/** An input's path as a message gives it. */
export function inputName(path: string): string {
  return path === '-' ? 'stdin' : path;
}
