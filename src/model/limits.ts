export const KiB = 1024;
export const MiB = 1024 * KiB;
export const GiB = 1024 * MiB;

export const WORKERS_MAX = 1024;
/** The most slots of a cluster that one client uses, where it is given no worker count. */
export const CLUSTER_SLOTS_MAX = 8192;
export const RETRIES_DEFAULT = 2;
export const RETRY_DELAY_MS_DEFAULT = 2000;
export const BUFFER_BYTES_DEFAULT = GiB;
export const CACHE_BYTES_DEFAULT = 10 * GiB;
export const DIRECTIVE_BYTES_MAX = 64 * KiB;
/** Past this many, directives wait in their pipe. */
export const DIRECTIVES_WAITING_MAX = 200_000;
/** Each finished work that waits for its turn costs some memory, however small its output. */
export const HELD_WORKS_MAX = 20_000;
/** Workers' output kept in memory. The rest goes to disk. */
export const SPOOL_MEMORY_BYTES = 104 * MiB;
/** A longer header is not repeated: its file runs as one work. */
export const HEADER_BYTES_MAX = 16 * MiB;
/** A work may fail for want of an earlier record, so its failure is checked with so much before it. */
export const LOOK_BACK_BYTES = 8 * MiB;
/** A longer line on a worker's stderr is passed on in pieces. */
export const TEXT_LINE_BYTES_MAX = 64 * KiB;
/** Between asking a process group to end and forcing it. */
export const TERMINATE_GRACE_MS = 1000;
export const STALL_NOTICE_MS = 60_000;

/** What bgzip puts in a block. Even bytes that do not shrink then fit the format's limit of 64 KiB. */
export const BGZF_BLOCK_BYTES = 0xff00;
