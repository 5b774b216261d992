// What clients and agents must agree on: times, sizes, Redis keys and messages. A client is a run with
// --cluster, and an agent runs its works. Both are members of the cluster.
import type { FileState } from '../../model/file-state.js';
import { MiB } from '../../model/limits.js';
import type { AttemptRequest, Outcome, Progress } from '../../model/ports.js';
import type { Range } from '../../model/range.js';
import type { SourceDescription } from '../../model/source.js';
import type { Worker } from '../../model/worker.js';

export const PREFIX = 'gangsaw';
/** An agent's presence, and its lock on a work, lapse this long after their last renewal. */
export const LEASE_MS = 8000;
/** How often an agent renews its presence and its locks. */
export const RENEW_MS = 2000;
/** A client's presence, and the keys of its works, lapse this long after their last renewal. */
export const CLIENT_TTL_MS = 12_000;
/** Keys that other members sweep outlast any presence. They lapse only if no member is left to sweep them. */
export const SWEPT_TTL_MS = 2 * CLIENT_TTL_MS;
/** A client gives up on a Redis that has not answered for this long. */
export const SILENCE_MS_MAX = 30_000;
/** How often each member reads what the others have written. */
export const POLL_MS = 250;
/** A sealed chunk stays within 2 MiB, past which Redis's allocator would reserve a quarter more. */
export const CHUNK_BYTES = 2 * MiB - 64;
/** The most chunks that one work's input, or its output, has in Redis at a time. */
export const WINDOW_CHUNKS = 5;

/** A key that is deleted when this member leaves. BullMQ names the keys of an agent's queue the same way. */
function ownedBy(member: string, name: string): string {
  return `${PREFIX}:${member}:${name}`;
}

/** A work's id is its client's id, a hyphen and a number. */
function clientOf(workId: string): string {
  return workId.slice(0, workId.indexOf('-'));
}

export const KEYS = {
  /** The set of the members' ids. */
  members: `${PREFIX}:members`,
  /** Holds a `Termination` while the cluster is being shut down. */
  terminating: `${PREFIX}:terminating`,
  /** A list with one ticket for each launched agent that has yet to start. */
  tickets: `${PREFIX}:tickets`,
  presence: (member: string): string => `${PREFIX}:presence:${member}`,
  ownedBy,
  /** A stream of `ReplyBatch`es. */
  replies: (client: string): string => ownedBy(client, 'replies'),
  /**
   * Exists while the client wants the work.
   * It is empty at first, then names who claimed it, then has its progress.
   */
  wanted: (workId: string): string => ownedBy(clientOf(workId), `wanted:${workId}`),
  input: (workId: string): string => ownedBy(clientOf(workId), `input:${workId}`),
  output: (workId: string): string => ownedBy(clientOf(workId), `output:${workId}`),
  /** Holds the latest `TrimOrder` for a work whose agent reads its range itself. */
  trimOrder: (workId: string): string => ownedBy(clientOf(workId), `trim:${workId}`),
  blob: (client: string, name: string): string => ownedBy(client, `blob:${name}`),
};

/** What a member says about itself. It is a member for as long as it keeps renewing this. */
export interface Presence {
  readonly id: string;
  readonly role: 'agent' | 'client';
  readonly name: string;
  readonly pid: number;
  /** 0 for a client, and for an agent that is leaving. */
  readonly slots: number;
  /**
   * The ticket that an agent took when it started, which tells a client that one of its launches succeeded.
   */
  readonly ticket?: string;
  /** Set for an agent that reads inputs itself where it can. */
  readonly readsDirectly?: boolean;
  /** Counts a client's renewals. */
  readonly renewal?: number;
}

/** `draining`: no new jobs are taken. `stopping`: the last client has gone, and the agents must leave too. */
export type Termination = 'draining' | 'stopping';

export interface BlobId {
  readonly name: string;
  readonly size: number;
}

/** A worker, with a blob for each of the client's files that it needs. */
export interface PackedWorker {
  readonly worker: Worker;
  /** A JavaScript module's bundle. */
  readonly module?: BlobId;
  /** A Python module's files, by their paths from its folder. */
  readonly moduleFiles?: Readonly<Record<string, BlobId>>;
  readonly messages?: BlobId;
  /** The copies of pipes, by their paths on the client. */
  readonly copies?: Readonly<Record<string, BlobId>>;
  /** The files of --send, and the command's scripts. */
  readonly parcels?: readonly BlobId[];
  /** The worker's TZ, if the client reads that zone from a file. */
  readonly zoneFile?: string;
  /** The virtualenv that is active on the client, if the worker may use one. */
  readonly virtualenv?: string;
}

/** A source, with all by which an agent can tell that it has opened the same one as the client. */
export interface SourceOffer {
  readonly kind: 'source';
  readonly description: SourceDescription;
  readonly version: string;
  readonly size: number;
  readonly fileState?: FileState;
}

/** A part of a file in a run's shared folder. Its numbers count plain bytes. */
export interface Slice {
  readonly name: string;
  readonly fileSize: number;
  readonly offset: number;
  readonly length: number;
}

/** Where an agent is to read a work's range itself. */
export type DirectRead =
  SourceOffer | { readonly kind: 'slices'; readonly folder: string; readonly slices: readonly Slice[] };

/** What an agent writes to a work's key while the work runs. */
export interface AgentsProgress extends Progress {
  /** How much of the output is on its way through Redis already. */
  readonly sentBytes: number;
}

export interface TrimOrder {
  /** Counts the work's trims, from 1. */
  readonly number: number;
  readonly keepShare: number;
  /** The number of the last trim whose `BoundaryRequest` the client has answered. */
  readonly answered: number;
  /** The work's end after that trim. */
  readonly end: number;
}

/** An agent asks where a trimmed work is to end: at the first record boundary at or past `offset`. */
export interface BoundaryRequest {
  readonly kind: 'boundaryWanted';
  readonly workId: string;
  /** The number of the trim. */
  readonly number: number;
  readonly offset: number;
}

/** One attempt at a work, as a client puts it on an agent's queue. Its bytes travel apart. */
export interface WorkMessage extends Pick<
  AttemptRequest,
  'path' | 'attempt' | 'layout' | 'line' | 'item' | 'timeoutMs'
> {
  readonly id: string;
  readonly client: string;
  /** Rises with each message of a client, so that an agent can refuse one that it has seen before. */
  readonly serial: number;
  readonly packed: PackedWorker;
  /** The input may end sooner, if the client trims the work. */
  readonly range: Range;
  /** Unset where the range's bytes come through Redis, in chunks. */
  readonly direct?: DirectRead;
  /** The run's shared folder, if the output is to go through it. */
  readonly outputFolder?: string;
  /** What goes in front of the range, if anything does. */
  readonly header?: BlobId;
}

/** An agent's last reply about a work. */
export interface EndedReply {
  readonly kind: 'ended';
  readonly workId: string;
  readonly outcome: Outcome;
  /** The offset at which the worker's input ended, or at which the worker stopped reading. */
  readonly readTo: number;
  readonly outputBytes: number;
  /** The file in the shared folder that has the output. Unset where that comes through Redis. */
  readonly outputFile?: string;
  /** Set if the agent could not read the range itself. */
  readonly directReadFailed?: true;
  /** The number of the first batch that can hold a reply about this work, or its stderr. */
  readonly firstBatch: number;
}

export type WorkReply =
  | { readonly kind: 'started'; readonly workId: string; readonly pid: number | null }
  /** A flow's job posted a message. */
  | { readonly kind: 'posted'; readonly workId: string; readonly message: string }
  | BoundaryRequest
  | EndedReply;

/** What an agent tells a client. */
export type AgentReply =
  | WorkReply
  /** `workId` is unset for a persistent worker's lines. */
  | { readonly kind: 'stderr'; readonly base64Lines: string; readonly workId?: string }
  | { readonly kind: 'notice'; readonly text: string };

/** One entry of a client's stream of replies. */
export interface ReplyBatch {
  /** Identifies the sender: one agent's session with this client. */
  readonly session: string;
  /** Counts the session's batches, from 1. */
  readonly number: number;
  readonly replies: readonly AgentReply[];
}
