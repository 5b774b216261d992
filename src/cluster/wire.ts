import { MiB } from '../model/limits.js';
import type { Layout, Outcome } from '../model/ports.js';
import type { Range } from '../model/range.js';
import type { Worker } from '../model/worker.js';

export const PREFIX = 'gangsaw';
/** An agent, or its hold on a work, that is not renewed for this long is given up on. */
export const LEASE_MS = 8000;
/** A client's keys last this long after its last renewal. */
export const CLIENT_TTL_MS = 12_000;
/** A client gives up on a Redis that has not answered for this long. */
export const SILENCE_MS_MAX = 30_000;
export const RENEW_MS = 2000;
/** How often each side looks at what the other has written. */
export const LOOK_MS = 250;
export const POLL_MS = LOOK_MS;
/** With its tag it stays within 2 MiB, past which Redis's allocator would give it a quarter more. */
export const CHUNK_BYTES = 2 * MiB - 64;
/** The most that one direction of one work has in Redis at a time. */
export const WINDOW_CHUNKS = 5;

/** Every key starts with the prefix, BullMQ's too. Those that go on with a member's id are removed with that member. */
export const KEYS = {
  members: `${PREFIX}:members`,
  terminating: `${PREFIX}:terminating`,
  tickets: `${PREFIX}:tickets`,
  presence: (member: string): string => `${PREFIX}:presence:${member}`,
  ownedBy: (member: string, name: string): string => `${PREFIX}:${member}:${name}`,
  replies: (client: string): string => `${PREFIX}:${client}:replies`,
  /** An agent's queue brings it works. */
  queue: (member: string, part: string): string => `${PREFIX}:${member}:${part}`,
  /** There for as long as the client wants the work. The agent keeps the work's progress in it. */
  wanted: (work: string): string => `${PREFIX}:${clientOf(work)}:wanted:${work}`,
  input: (work: string): string => `${PREFIX}:${clientOf(work)}:input:${work}`,
  output: (work: string): string => `${PREFIX}:${clientOf(work)}:output:${work}`,
  file: (client: string, digest: string): string => `${PREFIX}:${client}:file:${digest}`,
};

/** A work's id is its client's, a hyphen and a number. */
function clientOf(work: string): string {
  return work.slice(0, work.indexOf('-'));
}

export interface Presence {
  readonly id: string;
  readonly role: 'agent' | 'client';
  readonly name: string;
  readonly pid: number;
  /** 0 for a client, and for an agent that is leaving. */
  readonly slots: number;
  /** What a launched agent took when it started. */
  readonly ticket?: string;
  /** Counts a client's renewals. */
  readonly renewal?: number;
}

/** `draining`: no new jobs are taken. `stopping`: the last client has gone, and the agents are to go too. */
export type Termination = 'draining' | 'stopping';

export interface WorkMessage {
  readonly id: string;
  readonly client: string;
  /** Counts a client's works, so that an agent can refuse one that it is shown twice. */
  readonly serial: number;
  /** Its `module` and `messages` are the SHA-256 digests of files. */
  readonly worker: Worker;
  readonly path: string;
  /** The client may trim it. */
  readonly range: Range;
  readonly attempt: number;
  readonly headerBytes: number;
  readonly layout: Layout;
  readonly line?: number;
  readonly timeoutMs?: number;
}

export interface ReplyBatch {
  readonly session: string;
  /** Counts the session's batches, from 1. */
  readonly number: number;
  readonly replies: readonly AgentReply[];
}

export type AgentReply =
  | { kind: 'started'; work: string; pid: number | null }
  | { kind: 'posted'; work: string; message: string }
  /** `readTo` is the offset at which the worker's input ended, or at which it stopped reading. */
  | { kind: 'ended'; work: string; outcome: Outcome; readTo: number; outputBytes: number; firstBatch: number }
  /** In base64. */
  | { kind: 'stderr'; lines: string }
  | { kind: 'notice'; text: string };
