/** What glibc's `execvp` searches where there is no PATH. */
export const DEFAULT_SEARCH_PATH = '/bin:/usr/bin';

/** An executable file, as far as it shows which program it is. */
export interface ProgramFile {
  /** The file's path once links are followed. */
  readonly realPath: string;
  /** The file's first bytes, or all of them where it is small enough to be searched. */
  readonly bytes: Buffer;
}

/** What the table may ask of the host, to learn which program a command's name stands for. */
export interface InstalledPrograms {
  readonly env: Readonly<Record<string, string | undefined>>;
  /** The file that this process would run for a name. */
  find(name: string): string | undefined;
  /** Unset for a file that cannot be read. */
  read(path: string): ProgramFile | undefined;
  /** Runs a shell with no input, and gives what it prints. */
  askShell(argv: readonly string[]): string;
}
