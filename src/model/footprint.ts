// What a watched worker has done with files. Names are from its working directory, where they lie in that.

/**
 * What a command can have learnt of a file: all of it, what `stat` says, only whether it is there and is
 * empty, or the names in a directory. `none` is for a file that it keeps up itself, as a cache or a log.
 */
export type FileUse = 'content' | 'status' | 'presence' | 'listing' | 'none';

export interface FileRead {
  readonly name: string;
  readonly use: FileUse;
  /** What `stat` said when the worker first looked. Unset where there was no such file. */
  readonly stamp?: string;
}

export interface Footprint {
  /** Tells a persistent worker from all others. Each of its footprints begins with the one before. */
  readonly process: string;
  readonly reads: readonly FileRead[];
  /** What it has changed or has been ready to, held or not. */
  readonly written: readonly string[];
  /** The files that it has really made, written anew or removed, as they are now. */
  readonly left: readonly FileRead[];
  /** Those of them that it has written from their start and never read. */
  readonly results: readonly string[];
  /** Why its output cannot stand in for another run of it, as a clause such as "it appends to x.csv". */
  readonly unrepeatable?: string;
}

const INSTALLED = new RegExp(
  String.raw`^/(usr|lib|lib64|s?bin|etc)/|` +
    String.raw`(^|/)((site|dist)-packages|node_modules|lib/(python|ruby|perl|R)[\d.]*)/`,
);
const LOG_NAME = /\.log$|(^|\/)logs?\/(?!.*\.([ct]sv|jsonl?|gz)$)/;

/** Whether a file is the system's or a library's. */
export function isInstalled(name: string): boolean {
  return INSTALLED.test(name);
}

export function isLog(name: string): boolean {
  return LOG_NAME.test(name);
}
